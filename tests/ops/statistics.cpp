#include <guardiv/guardiv.hpp>

#include "support/reduction.hpp"

using namespace test;
using gd::axes;
using reals = std::vector<real>;

namespace {

real magnitudes(const reals& x) {
  return total(x, [](real e) { return std::fabs(e); });
}
real average(const reals& x) { return total(x, std::identity{}) / static_cast<real>(x.size()); }

template <class C>
expectation l2(const reals& x) {
  const real norm = std::sqrt(total(x, [](real e) { return e * e; }));
  return {norm, 8 * roundoff<C> * norm};
}

template <class C>
expectation variance(const reals& x, real ddof = 0) {
  const real mean = average(x);
  const real n = static_cast<real>(x.size());
  const real result =
      total(x, [=](real e) { return (e - mean) * (e - mean); }) / std::max(n - ddof, 0.0L);
  return {result, 32 * roundoff<C> * (result + std::pow(8 * roundoff<C> * magnitudes(x) / n, 2))};
}

/// Counts the elements that equal their position, over all elements.
struct share_in_place {
  using policy_kind = gd::kind::reduction;
  struct state {
    std::int64_t hits;
    std::int8_t padding;
  };
  static state identity() { return {0, 0}; }
  static state step(state s, int x, std::int64_t position) {
    return {s.hits + (x == position ? 1 : 0), 0};
  }
  static state merge(state a, state b) { return {a.hits + b.hits, 0}; }
  static double finish(state s, std::int64_t count) {
    return static_cast<double>(s.hits) / static_cast<double>(count);
  }
};

struct parity {
  using policy_kind = gd::kind::reduction;
  int start;
  static int identity() { return 0; }
  static int step(int s, int x) { return s ^ x; }
  static int merge(int a, int b) { return a ^ b; }
  [[nodiscard]] int finish(int s, std::int64_t /*count*/) const { return start + s; }
};

}  // namespace

TEMPLATE_TEST_CASE("norms and variances hold their bounds at any scale", "", float, double) {
  using T = TestType;
  require_reduction<T, T>(400, at_any_scale<T>(), l2<T>, [](auto... a) { gd::norm(a...); });
  require_reduction<T, T>(
      400, at_any_scale<T>(), [](const reals& x) { return variance<T>(x); },
      [](auto... a) { gd::variance(a...); });
}

TEST_CASE("norms take any total and element type") {
  require_reduction<float, float>(
      150, at_any_scale<float>(),
      [](const reals& x) {
        return expectation{magnitudes(x), 8 * roundoff<float> * magnitudes(x)};
      },
      [](auto... a) { gd::norm(a..., gd::by::l1); });
  require_reduction<float, float>(
      150, with_nan<float>,
      [](const reals& x) {
        real largest = 0;
        for (const real e : x) largest = std::fmax(largest, std::fabs(e));
        return expectation{largest};
      },
      [](auto... a) { gd::norm(a..., gd::by::max, gd::skip_nan); });
  require_reduction<gd::half, float>(100, at_any_scale<gd::half>(), l2<float>,
                                     [](auto... a) { gd::norm(a...); });
  require_reduction<std::int32_t, double>(
      100, &generator::any<std::int32_t>, [](const reals& x) { return variance<double>(x, 1); },
      [](auto... a) { gd::variance(a..., gd::ddof{1}); });
  CHECK(gd::norm(std::vector{1.0F, -3.0F}, gd::by::sum) == -2);
  CHECK(std::isnan(gd::norm(std::vector{1.0F, NAN}, gd::by::max)));
  CHECK(gd::norm(list{1, -INFINITY}) == INFINITY);
  CHECK(same(gd::norm(list{}), 0));
}

TEST_CASE("skip_nan leaves NaN out of totals and counts") {
  require_reduction<float, float>(
      300, with_nan<float>,
      [](const reals& given) {
        const reals x = without_nan(given);
        return x.empty() ? expectation{5}
                         : expectation{average(x), 8 * roundoff<float> * magnitudes(x) /
                                                       static_cast<real>(x.size())};
      },
      [](auto... a) {
        gd::mean(a..., gd::skip_nan, gd::guard{0, 5});
      });
  require_reduction<float, float>(
      150, with_nan<float>, [](const reals& x) { return variance<float>(without_nan(x)); },
      [](auto... a) { gd::variance(a..., gd::skip_nan); });
  const std::vector<float> x{3e38F, NAN, 3e38F, NAN, NAN, NAN, 1, 2};
  CHECK(gd::sum(gd::view(&x[4], {4}), gd::skip_nan) == 3);
  CHECK(gd::mean(gd::view(x.data(), {4}), gd::skip_nan) == 3e38F);
  CHECK(gd::prod(gd::view(&x[4], {4}), gd::skip_nan) == 2);
  float out[] = {7, 7, 7, 7};
  CHECK(refused_index([&] {
          gd::mean(gd::view(x.data(), {4, 2}), axes{1}, out, gd::skip_nan, gd::checked{});
        }) == 2);
  CHECK(out[0] == 7);
}

TEST_CASE("a variance far from zero is exact, and too few elements meet the guard") {
  CHECK(gd::variance(std::vector<float>{40000, 40001, 40002, 40003}) == 1.25);
  CHECK(gd::variance(std::vector(1001, 0.1F)) == 0);
  CHECK(gd::variance(list{4}, gd::ddof{2}, gd::guard{0, -1}) == -1);
  CHECK_THROWS_AS(gd::variance(list{4}, gd::ddof{1}, gd::checked{}), gd::division_error);
  CHECK_THROWS_AS(gd::ddof{-1}, std::invalid_argument);
}

TEST_CASE("products match a plain loop, and integer ones are exact or throw") {
  const auto product = [](const reals& x) {
    real p = 1;
    for (const real e : x) p *= e;
    return expectation{p, static_cast<real>(x.size()) * roundoff<double> * std::fabs(p)};
  };
  require_reduction<float, float>(
      150, [](generator& r) { return static_cast<float>(r.normal(100) / 100); }, product,
      [](auto... a) { gd::prod(a...); });
  int twos = 0;
  require_reduction<std::int8_t, std::int64_t>(
      150,
      [&](generator& r) {
        return static_cast<std::int8_t>(r.one_in(50) && ++twos % 2 == 0 && twos < 100 ? 2
                                        : r.one_in(2)                                 ? 1
                                                                                      : -1);
      },
      [&](const reals& x) { return expectation{product(x).value}; },
      [](auto... a) { gd::prod(a...); });
  std::vector<std::int8_t> x(63, -2);
  CHECK(gd::prod(x) == INT64_MIN);
  x[0] = 2;
  CHECK_THROWS_AS(gd::prod(x), std::overflow_error);
  x.resize(5000, 100);
  CHECK_THROWS_AS(gd::prod(x), std::overflow_error);
  x.back() = 0;
  CHECK(gd::prod(x) == 0);
}

TEMPLATE_TEST_CASE("weighted means match a plain loop at any scale", "", float, double) {
  using T = TestType;
  generator random(1);
  const auto make = at_any_scale<T>();
  for (int trial = 0; trial < 600; ++trial) {
    const reduction_case c(random);
    const scattered<T> x(c.shape, random, [&] { return make(random); });
    const scattered<T> w(random.broadcastable(c.shape), random,
                         [&] { return random.one_in(4) ? 0 : std::fabs(make(random)); });
    const scattered<T> out(c.out_shape, random);
    const auto call = [&](auto... more) {
      gd::weighted_mean(x.view, w.view, axes{c.axes}, out.view, gd::guard{0, 5}, more...);
    };
    trial < 300 ? call(gd::accumulate_in<double>) : call();
    const real u = trial < 300 ? roundoff<double> : roundoff<T>;
    real bound = 0;
    const auto expected = [&](const gd::dims& index) {
      real top = 0;
      real size = 0;
      real bottom = 0;
      for (const gd::dims& i : c.members(index)) {
        top += value(at(x.view, i)) * at(w.view, i);
        size += std::fabs(value(at(x.view, i))) * at(w.view, i);
        bottom += at(w.view, i);
      }
      bound = bottom == 0 ? 0 : ulp<T>(top / bottom) / 2 + 20 * u * size / bottom;
      return bottom == 0 ? 5 : top / bottom;
    };
    CAPTURE(trial);
    require_elements(out, expected, [&](const gd::dims&) { return bound; });
  }
}

TEMPLATE_TEST_CASE("weights that all outputs share give the bits of a copy for each", "", float,
                   double) {
  using T = TestType;
  generator random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const int axis = trial % 2;
    gd::dims shape{random.between(8, 700), random.between(8, 700)};
    shape[axis] = random.between(8, trial < 30 ? 20 : 300);
    gd::tensor<T> x(shape), w(axis == 0 ? gd::dims{shape[0], 1} : gd::dims{1, shape[1]});
    for (T& e : x) e = static_cast<T>(random.normal() * (trial % 5 == 0 ? 1e37 : 1));
    for (T& e : w) e = static_cast<T>(1 + std::fabs(random.normal()));
    if (trial % 3 == 0) w(0, 0) = 0, x(0, 0) = NAN;
    const auto copies = gd::evaluate(w.view().broadcast_to(shape));
    CAPTURE(trial, shape);
    gd::tensor<T> out({shape[1 - axis]});
    REQUIRE(allocated_bytes([&] { gd::weighted_mean(x, w, axes{axis}, out); }) == 0);
    REQUIRE(values(out) == values(gd::weighted_mean(x, copies, axes{axis})));
  }
}

TEMPLATE_TEST_CASE("a weighted mean of finite values is finite", "", float, double) {
  using T = TestType;
  const std::vector largest(2, gd::limits<T>::max());
  for (int i = 1; i < 30; ++i)
    CHECK(std::isfinite(gd::weighted_mean(largest, std::vector{T(0.1), T(i) / 10})));
}

TEST_CASE("a weight of zero hides even a NaN") {
  const std::vector<float> x{1, NAN, 3, INFINITY};
  const bool mask[] = {true, false, true, false};
  CHECK(gd::weighted_mean(x, mask) == 2);
  CHECK(gd::weighted_mean(x, std::vector{1, 5, 3, 0}, gd::skip_nan) == 2.5);
  CHECK(gd::weighted_mean(std::vector<gd::float2>{{0, 4}, {4, 0}}, std::vector{3.0F, 1.0F}) ==
        gd::float2{1, 3});
  CHECK(
      refused_index([&] {
        gd::weighted_mean(gd::view(x.data(), {2, 2}), gd::view(mask, {2}), axes{0}, gd::checked{});
      }) == 1);
  CHECK_THROWS_WITH(gd::weighted_mean(x, std::vector{1.0F, 2.0F}),
                    ContainsSubstring("do not broadcast"));
}

TEST_CASE("a user's reduction gets positions and the count") {
  const auto small = [](generator& r) { return static_cast<int>(r.between(0, 20)); };
  require_reduction<int, double>(
      300, small,
      [](const reals& x) {
        real position = 0;
        return expectation{
            total(x, [&](real e) { return e == position++ ? 1 : 0; }) / static_cast<real>(x.size()),
            0x1p-60L};
      },
      [](auto... a) { gd::reduce(a..., share_in_place{}); });
  require_reduction<int, int>(
      300, small,
      [](const reals& x) {
        int all = 0;
        for (const real e : x) all ^= static_cast<int>(e);
        return expectation{static_cast<real>(100 + all)};
      },
      [](auto... a) { gd::reduce(a..., parity{100}); });
  CHECK(gd::reduce(std::vector(70001, 5), parity{0}) == 5);
}

TEST_CASE("skip_nan passes over a weight that is NaN") {
  const float x[] = {1, 2, 3}, weights[] = {1, NAN, 1};
  CHECK(gd::weighted_mean(x, weights, gd::skip_nan) == 2);
  CHECK(gd::weighted_mean(std::vector{1, 2, 3}, weights, gd::skip_nan) == 2);
}
