#include <guardiv/ops/median.hpp>

#include "support/masked.hpp"
#include "support/thread_executor.hpp"

using namespace test;

namespace {

/// That of nothing is -1.
expectation by_sorting(std::vector<real> x) {
  if (x.empty()) return {-1};
  if (without_nan(x).size() < x.size()) return {NAN};
  std::sort(x.begin(), x.end(), [](real a, real b) {
    return a < b || (a == b && std::signbit(a) && !std::signbit(b));
  });
  return {(x[(x.size() - 1) / 2] + x[x.size() / 2]) / 2, 0};
}

}  // namespace

TEMPLATE_TEST_CASE("a median is the rounded middle of the sorted elements", "", gd::half, float,
                   double) {
  using T = TestType;
  const auto any = [](generator& r) { return r.any<T>(); };
  require_masked<T, T>(
      any, [](const auto& x) { return by_sorting(without_nan(x)); },
      UNDER_MASK(gd::median, gd::skip_nan, gd::guard{0, -1}));
  require_reduction<T, T>(150, near_one<T>, by_sorting, [](const auto&... all) {
    gd::median(all..., gd::guard{0, -1});
  });
}

TEST_CASE("so is one of integers") {
  require_masked<std::uint16_t, float>([](generator& r) { return r.any<std::uint16_t>(); },
                                       by_sorting, UNDER_MASK(gd::median, gd::guard{0, -1}));
  using T = std::int64_t;
  require_masked<T, T>([](generator& r) { return r.any<T>() / 2; },
                       [](const auto& x) { return expectation{by_sorting(x).value}; },
                       UNDER_MASK(gd::median, gd::guard{0, -1}));
}

TEMPLATE_TEST_CASE("so is that of each pixel in a stack of frames", "", std::int8_t, std::uint16_t,
                   gd::float8_e5m2, float) {
  using T = TestType;
  generator random(2);
  for (int trial = 0; trial < 130; ++trial) {
    const bool is_deep = trial >= 120;
    const std::int64_t frames = trial < 4 ? 128
                                : is_deep ? random.between(129, 700)
                                          : random.between(1, 12);
    const std::int64_t pixels = random.between(8, trial % 3 == 0 || is_deep ? 70 : 1500);
    const scattered<T> x({frames, pixels}, random, [&] { return random.any<T>(); });
    const scattered<bool> mask({frames, pixels}, random,
                               [&] { return trial % 4 == 1 || random.one_in(2); });
    const scattered<T> out({pixels}, random);
    CAPTURE(trial, frames, pixels, x.view.strides());
    const gd::guard seven{0, 7};
    trial % 4 == 2 ? gd::median(x.view, gd::axes{0}, out.view, seven)
                   : gd::median(x.view, gd::axes{0}, out.view, gd::where(mask.view), seven);
    require_expected(out, [&](const gd::dims& i) {
      std::vector<real> present;
      for (std::int64_t f = 0; f < frames; ++f) {
        if (trial % 4 == 2 || mask.view(f, i[0])) present.push_back(value(x.view(f, i[0])));
      }
      const real middle = present.empty() ? 7 : by_sorting(present).value;
      // An integer has no -0.
      return expectation{std::is_integral_v<T> && middle == -0.5 ? 0 : middle};
    });
  }
}

TEST_CASE("a midpoint does not overflow, and NaN propagates") {
  const double most = gd::limits<double>::max();
  CHECK(gd::median(std::vector{most, most}) == most);
  CHECK(gd::median(std::vector{-most, most}) == 0);
  CHECK(std::isnan(gd::median(std::vector{1.0, -double{NAN}, 2.0})));
  CHECK(std::isnan(gd::median(std::vector<double>{})));
  gd::tensor<double> stack({3, 40});
  stack(0, 5) = NAN;
  const auto each = gd::median(stack, gd::axes{0});
  for (int i = 0; i < 40; ++i) CHECK(std::isnan(each(i)) == (i == 5));
  const std::uint8_t pair[] = {255, 254};
  std::uint8_t out = 0;
  gd::median(pair, gd::axes{0}, gd::view(&out, {1}), gd::rounding::ceil);
  CHECK(out == 255);
  const int large[] = {1000, 2000};
  gd::median(large, gd::axes{0}, gd::view(&out, {1}), gd::where(gd::lazy(large) < 0),
             gd::guard{0, 7});
  CHECK(out == 7);
}

TEST_CASE("a median of long rows in any order, on threads, leaves them as they were") {
  generator random(1);
  thread_executor executor;
  for (const std::int64_t n : {100'000, 100'001}) {
    gd::tensor<double> x({6, n});
    for (std::int64_t i = 0; i < n; ++i) {
      const auto at = static_cast<double>(i);
      x(0, i) = at, x(1, i) = -at, x(2, i) = 3, x(3, i) = static_cast<double>(i % 2);
      x(4, i) = random.normal(), x(5, i) = 1 + std::ldexp(1, -static_cast<int>(i % 52));
    }
    const list before = values(x);
    const auto medians = gd::median(x, gd::axes{1}, gd::parallel_on(executor, 3));
    for (int r = 0; r < 6; ++r)
      CHECK(medians(r) == nearest<double>(by_sorting({&x(r, 0), &x(r, 0) + n}).value));
    CHECK(values(x) == before);
    CHECK(allocated_bytes([&] { CHECK(gd::median(gd::lazy(x.view().slice(0, 2, 3)) + 1) == 4); }) <
          8 * n + 4096);
  }
}

TEST_CASE("a median takes lengths, and a guard that refuses before anything is written") {
  const float numbers[] = {5, 1, 9, 7, NAN, NAN};
  const auto x = gd::view(numbers, {2, 3});
  const int lengths[] = {2, 1};
  CHECK(values(gd::median(x, gd::axes{1}, gd::lengths(gd::view(lengths, {2, 1})))) == list{3, 7});
  float out[] = {7, 7};
  CHECK(refused_index([&] { gd::median(x, gd::axes{1}, out, gd::skip_nan, gd::checked{1}); }) == 1);
  CHECK(values(out) == list{7, 7});
}
