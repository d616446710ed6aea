#include <guardiv/ops/evaluate.hpp>
#include <guardiv/ops/fill.hpp>
#include <guardiv/ops/moving_mean.hpp>

#include "support/series.hpp"
#include "support/thread_executor.hpp"

using namespace test;

namespace {

template <class Out>
series_reference window_means() {
  return by_window([](const std::vector<real>& x) {
    const real n = count_of(x);
    return n == 0 ? expectation{-1}
                  : expectation{sum_of(x) / n, 2 * roundoff<Out> * magnitudes_of(x) / n};
  });
}

const auto plain = [](const auto& x, std::int64_t axis, std::int64_t window, const auto& out,
                      const auto& /*where*/) { gd::moving_mean(x, axis, window, out); };

}  // namespace

TEMPLATE_TEST_CASE("a moving mean sees its own window alone", "", float, double) {
  using T = TestType;
  require_series<T, T>([](generator& r) { return r.any<T>(); }, false, window_means<T>(), plain);
  require_series<T, T>(with_nan<T>, true, window_means<T>(), [](const auto&... all) {
    gd::moving_mean(all..., gd::skip_nan, gd::guard{0, -1});
  });
}

TEST_CASE("so does one of integers") {
  require_series<std::int64_t, double>([](generator& r) { return r.any<std::int64_t>(); }, false,
                                       window_means<double>(), plain);
}

TEST_CASE("a moving mean is as accurate after ten million values as at the start") {
  generator random(2);
  constexpr std::int64_t n = 10'000'000;
  constexpr std::int64_t window = 365;
  gd::tensor<double> x({n}), mean({n});
  double level = 1e9;
  for (double& e : x) e = level += static_cast<double>(random.between(-1000, 1000)) * 1e-6;
  CHECK(allocated_bytes([&] { gd::moving_mean(x, 0, window, mean); }) <= 64 * window);
  for (const std::int64_t first : {window, n - 2000}) {
    for (std::int64_t i = first; i < first + 2000; ++i) {
      real sum = 0;
      for (std::int64_t j = i - window + 1; j <= i; ++j) sum += x.data()[j] - 1e9L;
      REQUIRE(std::fabs(mean(i) - 1e9L - sum / window) <= 1.5 * ulp<double>(1e9));
    }
  }
}

TEST_CASE("a moving mean has the same bits in any layout and on threads") {
  thread_executor executor;
  for (const int window : {7, 365}) {
    require_same_in_any_batch<float>(
        gd::parallel_on(executor, 3),
        [&](const auto& x, int axis, const auto& out, const auto& threads) {
          gd::moving_mean(x, axis, window, out, gd::skip_nan, threads);
        });
  }
}

TEST_CASE("a bad window is refused before anything is written") {
  const float x[] = {1, NAN, NAN, 4};
  float out[] = {7, 7, 7, 7};
  CHECK_THROWS_WITH(gd::moving_mean(x, 0, 0, out), ContainsSubstring("window must be at least 1"));
  CHECK(refused_index([&] { gd::moving_mean(x, 0, 2, out, gd::skip_nan, gd::checked{}); }) == 2);
  CHECK(values(out) == list{7, 7, 7, 7});
}

TEST_CASE("a moving mean that lies on a tie rounds to even, wherever it is") {
  // 49 times the reciprocal of 49 is not 1.
  const int window = 98;
  for (const int rows : {1, 9}) {
    gd::tensor<float> x({rows, 4000});
    gd::tensor<std::uint8_t> whole(x.shape());
    for (std::int64_t i = 0; i < x.size(); ++i) x.data()[i] = i % 2 == 0 ? 1 : 2;
    gd::moving_mean(x, 1, window, whole);
    for (int i = window - 1; i < 4000; ++i) REQUIRE(whole(0, i) == 2);
    for (float& e : x) e = 1.75F + e * 0x1p-23F;
    gd::moving_mean(x, 1, window, x);
    for (int i = window - 1; i < 4000; ++i) REQUIRE(x(0, i) == 1.75F + 0x1p-22F);
  }
}

TEST_CASE("a moving mean of integers into integers rounds and refuses as a mean does") {
  generator random(4);
  std::vector<std::int64_t> x(500), out(500);
  for (std::int64_t& e : x) e = random.any<std::int64_t>();
  for (const int window : {1, 2, 7, 100}) {
    gd::moving_mean(x, 0, window, out);
    for (int last = 0; last < 500; ++last) {
      gd::detail::int128 sum = 0;
      const int n = std::min(window, last + 1);
      for (int i = 0; i < n; ++i) sum += x.data()[last - i];
      const gd::detail::int128 rest = 2 * (sum - gd::detail::int128{out.data()[last]} * n);
      REQUIRE(
          ((-n < rest && rest < n) || ((rest == n || rest == -n) && out.data()[last] % 2 == 0)));
    }
  }
  const bool present[] = {true, false};
  std::int64_t pair[] = {5, 6};
  CHECK(refused_index([&] { gd::moving_mean(pair, 0, 1, pair, gd::where(present)); }) == 1);
  CHECK(values(pair) == list{5, 6});
}

TEST_CASE("it is still the nearest integer at a window of 2^20") {
  generator random(5);
  constexpr std::int64_t window = 1 << 20;
  gd::tensor<std::int64_t> x({window + 5000}), out(x.shape());
  for (std::int64_t& e : x) e = gd::limits<std::int64_t>::max() - random.between(0, 1 << 30);
  gd::moving_mean(x, 0, window, out);
  gd::detail::int128 sum = 0;
  for (std::int64_t last = 0; last < x.size(); ++last) {
    sum += x.data()[last];
    if (last < window) continue;
    sum -= x.data()[last - window];
    const gd::detail::int128 rest = 2 * (sum - gd::detail::int128{out.data()[last]} * window);
    REQUIRE((-window <= rest && rest <= window));
  }
}

TEST_CASE("a moving mean takes a long formula, or a long mask") {
  gd::tensor<double> nir({8, 128}), red({8, 128}), out({8, 128});
  gd::fill(nir, 3);
  gd::fill(red, 1);
  const auto n = gd::lazy(nir), r = gd::lazy(red);
  gd::moving_mean((n - r) / (n + r), -1, 5, out);
  CHECK(values(out) == list(1024, 0.5));
  gd::moving_mean(nir, -1, 5, out, gd::where(n > 0 && n < 9 && r > 0 && r < 9));
  CHECK(values(out) == list(1024, 3));
}

TEST_CASE("a long window takes little more memory than its elements") {
  const std::int64_t n = 20000;
  gd::tensor<double> x({n, 128}), out({n, 128});
  for (std::int64_t i = 0; i < x.size(); ++i) x.data()[i] = static_cast<double>(i >> 7);
  const std::int64_t for_any_window = 128 * 2300;
  CHECK(allocated_bytes([&] { gd::moving_mean(x, 0, n, out); }) < for_any_window);
  CHECK(out(n - 1, 5) == 9999.5);
  CHECK(allocated_bytes([&] { gd::moving_mean(x, 0, 9000, x); }) <
        for_any_window + 9000 * 128 * 8 * 17 / 16);
  for (std::int64_t i = 0; i < n; ++i)
    REQUIRE(x(i, i % 128) == static_cast<double>(i + std::max<std::int64_t>(i - 8999, 0)) / 2);
}

TEMPLATE_TEST_CASE("one long row has the bits that it has among others, in place too", "", float,
                   double) {
  generator random(9);
  for (const int window : {1, 7, 64, 130, 365}) {
    const std::int64_t n = 64 * std::max(window, 16) + random.between(0, 3000);
    gd::tensor<TestType> x({n});
    for (TestType& e : x) e = random.one_in(9) ? NAN : static_cast<TestType>(random.normal(3));
    gd::tensor<TestType> together({n, 16});
    gd::moving_mean(x.view().unsqueeze(1).broadcast_to({n, 16}), 0, window, together, gd::skip_nan);
    gd::moving_mean(x, 0, window, x, gd::skip_nan);
    CAPTURE(window, n);
    require_close(
        {n}, [&](const gd::dims& i) { return x(i[0]); },
        [&](const gd::dims& i) { return together(i[0], 5); });
  }
}

TEST_CASE("huge doubles late in a long row give finite means, in place too") {
  generator random(10);
  for (const std::int64_t rows : {1, 8}) {
    const std::int64_t n = 3000, window = 5;
    gd::tensor<double> x({rows, n});
    for (double& e : x) e = random.normal();
    for (std::int64_t i = 2000; i < 2010; ++i) x(rows - 1, i) = gd::limits<double>::max() / 2;
    gd::tensor<double> apart(x.shape()), in_place = x;
    gd::moving_mean(x, 1, window, apart);
    gd::moving_mean(in_place, 1, window, in_place);
    const auto window_of = [&](const gd::dims& i) {
      std::vector<real> members;
      for (std::int64_t k = std::max<std::int64_t>(i[1] - window + 1, 0); k <= i[1]; ++k)
        members.push_back(value(x(i[0], k)) / static_cast<real>(std::min(i[1] + 1, window)));
      return members;
    };
    const auto of = [](const auto& means) {
      return [&](const gd::dims& i) { return value(means(i[0], i[1])); };
    };
    require_close(
        x.shape(), of(apart), [&](const gd::dims& i) { return sum_of(window_of(i)); },
        [&](const gd::dims& i) { return 2 * roundoff<double> * magnitudes_of(window_of(i)); });
    require_close(x.shape(), of(in_place), of(apart));
  }
}
