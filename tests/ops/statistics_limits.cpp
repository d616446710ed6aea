// Statistics at their extremes: NaN, huge offsets, spreads of one ulp, and products out of range.

#include <guardiv/guardiv.hpp>

#include "support/reduction.hpp"

using namespace test;
using gd::axes;
using floats = std::vector<float>;

namespace {

/// The values, with 99 for each NaN.
list marked(const auto& range) {
  list all = values(range);
  for (double& x : all) x = std::isnan(x) ? 99 : x;
  return all;
}

/// Holds the variance and the standardized values of columns or rows to wider arithmetic.
/// `make(step)` is an element that many units from a far origin, and `unit` is their size.
template <class T, class C>
void require_spread(generator& random, real unit, const std::function<T(std::int64_t)>& make) {
  const std::int64_t n = random.one_in(4) ? random.between(2000, 11000) : random.between(2, 70);
  const scattered<T> x({n, random.between(1, 3)}, random);
  const scattered<real> steps(x.view.shape(), random, [&, rare = random.one_in(2)] {
    return rare && !random.one_in(static_cast<int>(n)) ? 0 : random.between(-2, 2);
  });
  for_each_index(x.view.shape(), [&](const gd::dims& i) {
    at(x.view, i) = make(static_cast<std::int64_t>(at(steps.view, i)));
  });
  const auto variances = gd::variance(x.view, axes{0});
  const auto z = gd::standardize(x.view, axes{0});
  for (std::int64_t j = 0; j < x.view.shape()[1]; ++j) {
    real sum = 0, squares = 0;
    for (std::int64_t i = 0; i < n; ++i)
      sum += steps.view(i, j), squares += std::pow(steps.view(i, j), 2);
    const real spread = (squares * n - sum * sum) / n / n;
    const real variance = spread * unit * unit;
    CAPTURE(n, j, unit);
    REQUIRE(
        (variances(j) == nearest<C>(variance) ||
         std::fabs(variances(j) - variance) <= ulp<C>(variance) / 2 + 32 * roundoff<C> * variance));
    for (std::int64_t i = 0; i < n; ++i) {
      const real want = spread == 0 ? 0 : (steps.view(i, j) - sum / n) / std::sqrt(spread);
      if (!(std::fabs(z(i, j) - want) <= ulp<C>(want) + 16 * roundoff<C> * (std::fabs(want) + 1)))
        FAIL("got " << z(i, j) << ", expected " << want);
    }
  }
}

}  // namespace

TEST_CASE("a NaN makes its row NaN unless a guard is given") {
  const floats x{3, NAN, 4};
  CHECK(marked(gd::normalize(x)) == list{99, 99, 99});
  CHECK(marked(gd::normalize(x, gd::by::max)) == list{99, 99, 99});
  CHECK(marked(gd::standardize(x)) == list{99, 99, 99});
  CHECK(marked(gd::normalize(x, gd::guard{0, 7})) == list{7, 7, 7});
  CHECK(marked(gd::standardize(x, gd::guard{})) == list{0, 0, 0});
  const float columns[] = {3, 0, NAN, 4, 0, 1};
  CHECK(marked(gd::standardize(gd::view(columns, {2, 3}), axes{0})) == list{-1, 0, 99, 1, 0, 99});
  CHECK(std::isnan(normalize(gd::float3{3, NAN, 4}).x));
  CHECK(normalize(gd::float3{3, NAN, 4}, gd::guard{}) == gd::float3(0));
}

TEST_CASE("a skipped NaN stays where the guard takes the rest") {
  CHECK(marked(gd::standardize(floats{5, NAN, 5}, gd::skip_nan)) == list{0, 99, 0});
  CHECK(marked(gd::normalize(floats{0, NAN, 0}, gd::skip_nan)) == list{0, 99, 0});
  CHECK(marked(gd::normalize(floats{NAN, NAN}, gd::skip_nan)) == list{99, 99});
  CHECK(marked(gd::normalize(floats{0, NAN, 0}, gd::skip_nan, gd::guard{0, 7})) == list{7, 99, 7});
  CHECK(marked(gd::standardize(floats{1, NAN, INFINITY}, gd::skip_nan, gd::guard{0, 7})) ==
        list{7, 99, 7});
}

TEST_CASE("64-bit integers are centred before they are rounded") {
  const std::int64_t far = 1'790'000'000'000'000'000;
  const std::vector x{far + 120, far + 125, far + 130, far + 135};
  CHECK(gd::variance(x) == 31.25);
  CHECK(std::fabs(gd::standardize(x)(0) + 7.5 / std::sqrt(31.25)) < 1e-15);
  std::int64_t mean[1];
  gd::weighted_mean(x, list{1, 0, 0, 4}, axes{0}, mean);
  CHECK(mean[0] == far + 132);
  CHECK(gd::norm(std::vector{far + 3, -far}, gd::by::sum) == 3);
  CHECK(gd::variance(std::vector{INT64_MIN, INT64_MAX}) == 0x1p126);
  CHECK(gd::weighted_mean(std::vector<std::int64_t>{1, 2, INT64_MAX}, list{1, 1, 0}) == 1.5);
}

TEST_CASE("one element an ulp from all the others is standardized rightly") {
  list x(10'007, 1.7);
  x[5003] = std::nextafter(1.7, 0.0);
  CHECK(std::fabs(gd::standardize(x)(5003) + std::sqrt(10'006.0L)) <= 16 * roundoff<double> * 101);
}

TEMPLATE_TEST_CASE("variances and standardized values hold their bounds on spreads of one ulp", "",
                   float, double, std::int64_t, std::uint64_t) {
  using T = TestType;
  generator random(1);
  for (int trial = 0; trial < 120; ++trial) {
    if constexpr (std::is_integral_v<T>) {
      const auto origin = static_cast<T>(random.bits());
      require_spread<T, double>(random, 1,
                                [=](std::int64_t k) { return origin + static_cast<T>(k); });
    } else {
      const auto exponent = static_cast<int>(random.between(-max_exponent<T>, max_exponent<T>));
      const auto origin =
          static_cast<T>(std::ldexp(1.1L + random.between(0, 800) / 1000.0L, exponent));
      const real unit = ulp<T>(origin);
      require_spread<T, T>(random, unit,
                           [=](std::int64_t k) { return static_cast<T>(origin + k * unit); });
    }
  }
}

TEST_CASE("nothing overflows or underflows on the way to a product") {
  floats counting(400);
  for (std::size_t i = 0; i < counting.size(); ++i) counting[i] = static_cast<float>(i);
  CHECK(gd::prod(counting) == 0);
  CHECK(gd::prod(list{0x1p900, 0x1p900, 0x1p-1000, 0x1p-799}) == 2);
  CHECK(gd::prod(list{0x1.00001p-535, 0x1p-535, 0x1p535, NAN, 0x1p535}, gd::skip_nan) ==
        0x1.00001p0);
  CHECK(gd::prod(list{-1e200, 1e200}) == -INFINITY);
  CHECK(same(gd::prod(list{-1e-200, 1e-200}), -0.0L));
  CHECK(std::isnan(gd::prod(list{0, INFINITY})));
}

TEMPLATE_TEST_CASE("products hold their bound with factors of any size", "", float, double) {
  using T = TestType;
  generator random(1);
  for (int trial = 0; trial < 200; ++trial) {
    // Each column has its exponents in one order, and their negatives in another.
    const std::int64_t half = random.between(1, trial % 10 == 0 ? 3000 : 40);
    const scattered<T> x({2 * half, random.between(1, 20)}, random);
    std::vector<real> expected;
    for (std::int64_t j = 0; j < x.view.shape()[1]; ++j) {
      real product = 1;
      const bool large = !random.one_in(3);
      for (std::int64_t i = 0; i < half; ++i) {
        const int exponent = large ? static_cast<int>(random.between(0, max_exponent<T> - 2)) : 0;
        x.view(i, j) =
            static_cast<T>(std::ldexp(random.normal(100) / 100, j % 2 == 0 ? exponent : -exponent));
        x.view(2 * half - 1 - i, j) =
            static_cast<T>(std::ldexp(-1.0, j % 2 == 0 ? -exponent : exponent));
        product *= real{x.view(i, j)} * x.view(2 * half - 1 - i, j);
      }
      expected.push_back(product);
    }
    const auto got = gd::prod(x.view, axes{0});
    for (std::size_t j = 0; j < expected.size(); ++j) {
      REQUIRE(std::fabs(got(j) - expected[j]) <=
              ulp<T>(expected[j]) / 2 + 2 * half * roundoff<double> * std::fabs(expected[j]));
    }
  }
}

TEST_CASE("the differences that the docs warn of are real") {
  CHECK(values(gd::standardize(floats{0, 0.001F})) == list{-1, 1});
  std::int8_t stored[1];
  gd::divide(floats{0.35F}, 0.1F, stored);
  CHECK((stored[0] == 4 && gd::divide(0.35F, 0.1F, gd::rounding::nearest) == 3));
  // 2^53 + 1 is rounded to a double before it is divided.
  double third[1];
  gd::divide(std::vector{(std::int64_t{1} << 53) + 1}, 3, third);
  CHECK(third[0] == 0x1p53 / 3);
}

TEST_CASE("a clamp brings back a total that a double does not hold") {
  const std::vector<double> x(4, 0x1p1023), ones(4, 1), apart{0x1p512, -0x1p512};
  const gd::clamped eight{8};
  for (const double mean : {gd::mean(x, eight), gd::mean(x, eight, gd::exact), gd::median(x, eight),
                            gd::weighted_mean(x, ones, eight)})
    CHECK(mean == 0x1p1022);
  CHECK(gd::variance(apart, eight) == 0x1p1022);
  std::int64_t whole[1];
  gd::mean(x, axes{0}, whole, gd::keep_dims, gd::clamped{0x1p1020});
  CHECK(whole[0] == 32);

  double out[4];
  gd::moving_mean(x, 0, 4, out, eight);
  CHECK(values(out) == list{0x1p1020, 0x1p1021, 0x3p1020, 0x1p1022});
  gd::ewm_mean(x, 0, 0x1p-60, out, eight);
  CHECK(values(out) == list{0x1p1020, 0x1p1021, 0x3p1020, 0x1p1022});
  gd::moving_variance(apart, 0, 2, gd::view(out, {2}), eight);
  CHECK(out[1] == 0x1p1022);
  gd::group_mean(x, std::vector<int>(4), gd::view(out, {1}), eight);
  CHECK(out[0] == 0x1p1022);
  gd::running_moments<double> so_far;
  so_far.add(x);
  CHECK(so_far.mean(eight) == 0x1p1022);
}

TEST_CASE("a tiny clamp does not take a total out of range either") {
  const auto spread = [](double size, double clamp, bool root) {
    const double x[] = {-size, size, -size, size};
    const gd::clamped guard{clamp};
    const gd::ddof all{4};
    double moving[4];
    root ? gd::moving_stddev(x, 0, 4, moving, guard, all)
         : gd::moving_variance(x, 0, 4, moving, guard, all);
    CHECK(moving[3] == (root ? gd::stddev(x, guard, all) : gd::variance(x, guard, all)));
    return moving[3];
  };
  CHECK(spread(0x1p500, 0x1p-1000, true) == 0x1p1001);
  CHECK(spread(0x1p-530, 0x1p-1060, true) == 2);
  CHECK(spread(0x1p-700, 0x1p-701, false) == 0x1p-697);
  const double tiny[] = {0x1p-700}, negative[] = {-0x1p-700};
  CHECK(gd::weighted_mean(tiny, negative, gd::clamped{0x1p-500}) == 0x1p-900);
}
