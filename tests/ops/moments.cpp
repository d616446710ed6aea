#include <guardiv/guardiv.hpp>

#include "support/masked.hpp"

using namespace test;

namespace {

template <class T>
void require_as(const scattered<T>& out, const scattered<T>& expected) {
  require_elements(out, [&](const gd::dims& i) { return value(at(expected.view, i)); });
}

}  // namespace

TEMPLATE_TEST_CASE("a standard deviation is finite wherever it fits", "", float, double) {
  using T = TestType;
  require_reduction<T, T>(
      200, at_any_scale<T>(),
      [](const std::vector<real>& x) {
        const real deviation = std::sqrt(variance_of(x));
        return expectation{deviation, 18 * roundoff<T> * deviation};
      },
      [](const auto& x, const gd::axes& along, const auto& out) { gd::stddev(x, along, out); },
      true);
  const T far[] = {gd::limits<T>::max() / 2, gd::limits<T>::lowest() / 2};
  CHECK(std::fabs(gd::stddev(far) / far[0] - 1) < 1e-6);
  CHECK(gd::stddev(far, gd::ddof{2}, gd::guard{0, -4}) == -4);
}

TEMPLATE_TEST_CASE("moments has the bits of mean and variance", "", float, std::uint8_t) {
  using T = TestType;
  generator random(1);
  std::function<T(generator&)> make = [](generator& r) { return r.any<T>(); };
  if constexpr (std::is_same_v<T, float>) make = at_any_scale<T>();
  for (int trial = 0; trial < 150; ++trial) {
    const masked_case<T> c(random, make, true);
    const gd::axes along{c.axes};
    const scattered<float> mean(c.out_shape, random), variance(c.out_shape, random),
        alone(c.out_shape, random);
    CAPTURE(trial, c.shape, c.x.view.strides(), c.axes);
    const auto require_with = [&](const auto&... policies) {
      gd::moments(c.x.view, along, mean.view, variance.view, gd::ddof{1}, policies...);
      gd::mean(c.x.view, along, alone.view, policies...);
      require_as(mean, alone);
      gd::variance(c.x.view, along, alone.view, gd::ddof{1}, policies...);
      require_as(variance, alone);
    };
    require_with();
    if constexpr (std::is_same_v<T, float>) require_with(gd::where(c.mask.view), gd::guard{0, -1});
  }
}

TEMPLATE_TEST_CASE("minmax finds both extrema of what is present", "", float, std::uint16_t) {
  using T = TestType;
  generator random(2);
  for (int trial = 0; trial < 150; ++trial) {
    const masked_case<T> c(
        random, [](generator& r) { return r.any<T>(); }, true);
    const scattered<T> least(c.out_shape, random), greatest(c.out_shape, random);
    gd::minmax(c.x.view, gd::axes{c.axes}, least.view, greatest.view, gd::where(c.mask.view),
               gd::skip_nan, gd::if_empty{3});
    const auto extremum = [&](const gd::dims& i, bool top) {
      auto x = without_nan(c.present(i));
      std::sort(x.begin(), x.end(), [](real a, real b) {
        return a < b || (a == b && std::signbit(a) && !std::signbit(b));
      });
      return x.empty() ? 3 : top ? x.back() : x.front();
    };
    require_elements(least, [&](const gd::dims& i) { return extremum(i, false); });
    require_elements(greatest, [&](const gd::dims& i) { return extremum(i, true); });
  }
}

TEST_CASE("two outputs may overlap the input, but not each other") {
  float x[] = {1, 7, 3, 9};
  const gd::view rows(x, {2, 2});
  const gd::view first(x, {2}), second(x + 2, {2});
  CHECK_THROWS_WITH(gd::moments(rows, gd::axes{0}, first, first),
                    ContainsSubstring("overlap each other"));
  CHECK_THROWS_AS(gd::moments(rows, gd::axes{0}, x, first), gd::shape_error);
  CHECK(values(x) == list{1, 7, 3, 9});
  gd::moments(rows, gd::axes{1}, second, first);
  CHECK(values(x) == list{9, 9, 4, 6});
}

TEST_CASE("an integer out has no NaN, so a mean of nothing is refused") {
  const int x[] = {1, 2, 3, 4};
  const bool present[] = {true, false};
  const auto rows = gd::view(x, {2, 2});
  const auto first_row = gd::where(gd::view(present, {2, 1}));
  int means[2] = {9, 9};
  double variances[2];
  CHECK(refused_index([&] { gd::moments(rows, gd::axes{1}, means, variances, first_row); }) == 1);
  CHECK(refused_index([&] { gd::variance(rows, gd::axes{1}, means, first_row); }) == 1);
  CHECK(refused_index([&] { gd::mean(gd::lazy(rows) * 0.5, gd::axes{1}, means, first_row); }) == 1);
  CHECK(values(means) == list{9, 9});
}

TEMPLATE_TEST_CASE("a long row holds its bound however far its start is from its mean", "", float,
                   double) {
  using T = TestType;
  generator random(3);
  const real scales[] = {
      1, std::ldexp(1.0L, max_exponent<T> / 2 - 8), std::ldexp(1.0L, 22 - max_exponent<T> / 2),
      std::ldexp(1.0L, max_exponent<T> - 24), std::ldexp(1.0L, -max_exponent<T>)};
  for (int trial = 0; trial < 20; ++trial) {
    const std::int64_t n = random.between(40000, 90000), absent = trial % 2 * 35000;
    // A slope, a step, or a few ulp around a constant.
    const real slope = trial % 4 == 0 ? 1 : 0, step = trial % 4 == 2 ? 1000 : 0;
    const real noise = trial % 4 == 3 ? 4000 * roundoff<T> : 1;
    gd::tensor<T> x({n});
    gd::tensor<bool> mask({n});
    std::vector<real> present;
    for (std::int64_t i = absent; i < n; ++i) {
      x(i) = static_cast<T>(scales[trial % 5] * (1000 + slope * static_cast<real>(i) +
                                                 (i < 32768 ? step : 0) + noise * random.normal()));
      mask(i) = true, present.push_back(x(i));
    }
    CAPTURE(trial, n);
    const real deviation = std::sqrt(variance_of(present));
    const T found = gd::stddev(x, gd::where(mask));
    REQUIRE(std::fabs(found - deviation) <= 18 * roundoff<T> * deviation + ulp<T>(deviation) / 2);
    if (absent == 0) REQUIRE(gd::stddev(x) == found);
    T mean[1], variance[1];
    gd::moments(x, gd::axes{0}, mean, variance);
    REQUIRE((*mean == gd::mean(x) && *variance == gd::variance(x)));
    gd::moments(x, gd::axes{0}, mean, variance, gd::where(mask));
    REQUIRE(
        (*mean == gd::mean(x, gd::where(mask)) && *variance == gd::variance(x, gd::where(mask))));
  }
}

TEMPLATE_TEST_CASE("statistics of short integers are within a few roundings", "", std::uint8_t,
                   std::int16_t, std::uint16_t) {
  using T = TestType;
  generator random(4);
  for (const std::int64_t n : {1, 2, 37, 5000, 3 << 20}) {
    for (const bool near_limit : {false, true}) {
      gd::tensor<T> x({n});
      for (T& e : x)
        e = near_limit ? static_cast<T>(gd::limits<T>::max() - random.one_in(30)) : random.any<T>();
      gd::detail::int128 sum = 0, squares = 0;
      for (const std::int64_t e : x) sum += e, squares += e * e;
      const real variance = static_cast<real>(n * squares - sum * sum) / static_cast<real>(n * n);
      const real norm = std::sqrt(static_cast<real>(squares));
      CAPTURE(n, near_limit);
      CHECK(std::fabs(gd::variance(x) - variance) <= 6 * roundoff<double> * variance);
      CHECK(std::fabs(gd::norm(x) - norm) <= 2 * roundoff<double> * norm);
    }
  }
}
