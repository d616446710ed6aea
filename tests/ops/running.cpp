#include <guardiv/ops/cumsum.hpp>
#include <guardiv/ops/ewm_mean.hpp>
#include <guardiv/ops/running_moments.hpp>

#include "support/series.hpp"
#include "support/thread_executor.hpp"

using namespace test;

namespace {

std::function<std::vector<expectation>(const series&, std::int64_t)> sums_so_far(real roundoffs) {
  return [=](const series& row, std::int64_t /*window*/) {
    std::vector<expectation> results;
    real sum = 0, magnitudes = 0;
    for (const auto& x : row) {
      sum += x.value_or(0), magnitudes += std::fabs(x.value_or(0));
      results.push_back({sum, roundoffs == 0 ? -1 : roundoffs * magnitudes});
    }
    return results;
  };
}

double alpha_of(std::int64_t span) { return 2 / static_cast<double>(span + 1); }

template <class Out>
std::vector<expectation> decaying_means(const series& row, std::int64_t span) {
  const real keep = 1 - real{alpha_of(span)};
  std::vector<expectation> results;
  real sum = 0, magnitudes = 0, weights = 0, decay = 1;
  for (const auto& x : row) {
    decay *= keep;
    if (x.has_value()) {
      const auto aged = [&](real total) { return decay == 0 ? 0 : total * decay; };
      sum = aged(sum) + *x, magnitudes = aged(magnitudes) + std::fabs(*x),
      weights = aged(weights) + 1;
      decay = 1;
    }
    const real bound = 4 * roundoff<Out> * magnitudes / weights + 0x1p-1069L / alpha_of(span);
    results.push_back(weights == 0 ? expectation{-1} : expectation{sum / weights, bound});
  }
  return results;
}

const auto every_sum = [](const auto& x, std::int64_t axis, std::int64_t /*window*/,
                          const auto& out,
                          const auto& where) { gd::cumsum(x, axis, out, where, gd::skip_nan); };

}  // namespace

TEMPLATE_TEST_CASE("each cumulative sum is within its bound", "", float, double) {
  using T = TestType;
  const auto reference = sums_so_far(2 * roundoff<T>);
  require_series<T, T>(at_any_scale<T>(), true, reference, every_sum);
  require_series<T, T>([](generator& r) { return r.any<T>(); }, true, reference, every_sum);
}

TEMPLATE_TEST_CASE("a cumulative sum of -0 is -0, as a sum is", "", float, double) {
  gd::tensor<TestType> x({9, 9});
  gd::fill(x, -0.0);
  for (const int axis : {0, 1}) {
    gd::cumsum(x, axis, x);
    for (const TestType sum : x) REQUIRE((sum == 0 && std::signbit(sum)));
  }
}

TEST_CASE("cumulative sums of integers are exact, or refused before anything is written") {
  using T = std::int64_t;
  require_series<T, T>([](generator& r) { return r.any<T>() / 65536; }, true, sums_so_far(0),
                       every_sum);
  require_series<std::uint8_t, T>([](generator& r) { return r.any<std::uint8_t>(); }, true,
                                  sums_so_far(0), every_sum);
  require_series<std::int32_t, T>([](generator& r) { return r.any<std::int32_t>(); }, true,
                                  sums_so_far(0), every_sum);
  std::uint64_t natural[2];
  CHECK_THROWS_AS(gd::cumsum(std::vector{1, -2}, 0, natural), std::overflow_error);
  std::int8_t x[] = {100, 27, 1, -100};
  CHECK_THROWS_WITH(gd::cumsum(x, 0, x), ContainsSubstring("cumsum"));
  CHECK_THROWS_AS(gd::cumsum(x, 0, x), std::overflow_error);
  CHECK(values(x) == list{100, 27, 1, -100});
}

TEST_CASE("no error of a running statistic grows with the length") {
  constexpr std::int64_t n = 3'000'000;
  const double tenth = 0.1;
  const auto x = gd::view(&tenth, {1}).broadcast_to({n});
  gd::tensor<double> out({n});
  gd::cumsum(x, 0, out);
  CHECK(out(n - 1) == nearest<double>(real{tenth} * n));
  for (const double alpha : {0.3, 1e-4, 1e-9}) {
    gd::ewm_mean(x, 0, alpha, out);
    CHECK(std::fabs(out(n - 1) - tenth) <= 2 * ulp<double>(tenth));
  }
}

TEST_CASE("a cumulative sum comes back from beyond the largest double") {
  const double most = gd::limits<double>::max();
  double x[] = {1, most, most, -most, -most, 2};
  gd::cumsum(x, 0, x);
  CHECK(values(x) == list{1, most, INFINITY, most, 1, 3});

  double alone[] = {1e308, 1e290, -1e308, 1, 1};
  gd::tensor<double> batch({5, 16});
  for (int i = 0; i < 5; ++i) batch(i, 0) = alone[i], batch(i, 1) = 1e300;
  gd::cumsum(alone, 0, alone), gd::cumsum(batch, 0, batch);
  CHECK(list{alone[4], batch(4, 0)} == list{1e290, 1e290});
}

TEMPLATE_TEST_CASE("an exponential mean is within its bound, and gaps age it", "", float, double) {
  using T = TestType;
  for (const auto& make :
       {at_any_scale<T>(), std::function(price<T>), std::function(with_nan<T>)}) {
    require_series<T, T>(
        make, true, decaying_means<T>,
        [](const auto& x, std::int64_t axis, std::int64_t span, const auto& out,
           const auto& where) {
          gd::ewm_mean(x, axis, alpha_of(span), out, where, gd::skip_nan, gd::guard{0, -1});
        });
  }
  require_series<T, T>([](generator& r) { return r.any<T>(); }, false, decaying_means<T>,
                       [](const auto& x, std::int64_t axis, std::int64_t span, const auto& out,
                          const auto& /*where*/) { gd::ewm_mean(x, axis, alpha_of(span), out); });
}

TEST_CASE("an exponential mean outlasts any gap, and refuses bad arguments") {
  std::vector<float> x(5000, NAN), out(5000, 7);
  x[1] = 3, x[4998] = 5;
  for (const double alpha : {0.0, -1.0, 1.5, double{NAN}})
    CHECK_THROWS_WITH(gd::ewm_mean(x, 0, alpha, out), ContainsSubstring("alpha must be above 0"));
  CHECK(refused_index([&] { gd::ewm_mean(x, 0, 0.5, out, gd::skip_nan, gd::checked{}); }) == 0);
  CHECK(values(out) == list(5000, 7));
  gd::ewm_mean(x, 0, 0.5, out, gd::skip_nan, gd::guard{0, -1});
  CHECK(list{out[0], out[1], out[4997], out[4998], out[4999]} == list{-1, 3, 3, 5, 5});
}

TEMPLATE_TEST_CASE("running statistics have the same bits in any layout and on threads", "", float,
                   double) {
  thread_executor executor;
  const auto threads = gd::parallel_on(executor, 3);
  require_same_in_any_batch<TestType>(threads,
                                      [](const auto& x, int axis, const auto& out, const auto& on) {
                                        gd::cumsum(x, axis, out, gd::skip_nan, on);
                                      });
  require_same_in_any_batch<TestType>(threads,
                                      [](const auto& x, int axis, const auto& out, const auto& on) {
                                        gd::ewm_mean(x, axis, 0.1, out, gd::skip_nan, on);
                                      });
}

TEMPLATE_TEST_CASE("running moments of batches have the bounds of one call", "", float, double,
                   std::int64_t) {
  using T = TestType;
  using R = typename gd::running_moments<T>::result_type;
  STATIC_REQUIRE(std::is_trivially_copyable_v<gd::running_moments<T>>);
  generator random(7);
  std::function<T(generator&)> make = [](generator& r) {
    return static_cast<T>((1LL << 62) + r.between(0, 99));
  };
  if constexpr (std::is_floating_point_v<T>) make = at_any_scale<T>();
  for (int trial = 0; trial < 100; ++trial) {
    gd::running_moments<T> parts[2];
    std::vector<real> all;
    for (std::int64_t batches = random.between(1, trial % 10 == 0 ? 500 : 5); batches > 0;
         --batches) {
      std::vector<T> batch(static_cast<std::size_t>(random.between(all.empty() ? 2 : 0, 40)));
      for (T& e : batch) all.push_back(value(e = make(random)));
      parts[random.between(0, 1)].add(batch, gd::skip_nan);
    }
    parts[0].merge(parts[1]);
    const real n = count_of(all), size = magnitudes_of(all) / n,
               variance = variance_of(all) * n / (n - 1);
    const real u = roundoff<R>, offset = std::is_integral_v<T> ? 0 : 8 * u * size;
    CAPTURE(trial, n);
    REQUIRE(parts[0].count() == std::ssize(all));
    const real mean = all[0] + mean_offset(all);
    REQUIRE(std::fabs(parts[0].mean() - mean) <= ulp<R>(mean) / 2 + 8 * u * size);
    const real got = parts[0].variance(gd::ddof{1});
    CAPTURE(got, variance);
    REQUIRE((got == nearest<R>(variance) ||
             std::fabs(got - variance) <=
                 ulp<R>(variance) / 2 + 32 * u * (variance + offset * offset)));
  }
}

TEST_CASE("running moments keep the digits of a mean that is far from the first number") {
  gd::running_moments<double> moments;
  moments.add(1e9);
  for (int i = 0; i < 100'000; ++i) moments.add(0.1);
  const real mean = (1e9L + 100'000 * real{0.1}) / 100'001;
  CHECK(std::fabs(moments.mean() - mean) <= ulp<double>(mean));
}

TEST_CASE("running moments keep huge, tiny and infinite values") {
  const double most = gd::limits<double>::max(), infinity = gd::limits<double>::infinity();
  const auto mean_of = [](const std::vector<list>& batches) {
    gd::running_moments<double> moments;
    for (const list& batch : batches) moments.add(batch);
    return moments.mean();
  };
  for (const double x : {most, 1e200, 1e-200, 5e-324}) {
    CHECK(mean_of({{x, x}}) == x);
    CHECK(mean_of({{x}, {}, {x, x}}) == x);
    CHECK(mean_of({{x}, {-x}}) == 0);
  }
  CHECK(mean_of({{1, infinity}, {2}}) == infinity);
  CHECK(mean_of({{2}, {-infinity, 1}}) == -infinity);
  CHECK(std::isnan(mean_of({{infinity}, {-infinity}})));
}

TEST_CASE("running moments of nothing are 0 / 0 under the guard") {
  gd::running_moments<float> moments;
  const float x[] = {NAN, 3, 5, 100};
  CHECK(std::isnan(moments.mean()));
  CHECK(moments.variance(gd::guard{0, -1}) == -1);
  CHECK_THROWS_AS(moments.mean(gd::checked{}), gd::division_error);
  moments.add(x, gd::where(gd::lazy(x) < 50));
  CHECK(list{static_cast<double>(moments.count()), moments.mean(), moments.variance()} ==
        list{2, 4, 1});
  moments.add(x);
  CHECK(std::isnan(moments.mean()));
}
