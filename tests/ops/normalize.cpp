#include <guardiv/ops/normalize.hpp>

#include "support/reduction.hpp"

using namespace test;
using gd::axes;

namespace {

/// Holds `call` to (x - centre) / divisor, which `measure` gives for each output's elements, within
/// 16·u·(|result| + slack). Half the trials work in place.
template <class T, class Call>
void require_normalized(
    int trials, const std::function<std::pair<real, real>(const std::vector<real>&)>& measure,
    real slack, const Call& call) {
  generator random(static_cast<std::uint64_t>(trials));
  const auto make = at_any_scale<T>();
  for (int trial = 0; trial < trials; ++trial) {
    const reduction_case c(random);
    const scattered<T> x(c.shape, random, [&] { return random.one_in(4) ? T(0) : make(random); });
    const scattered<T> separate(c.shape, random);
    const scattered<T>& out = trial % 2 == 0 ? x : separate;
    const scattered<real> expected(c.shape, random);
    for_each_index(c.out_shape, [&](const gd::dims& index) {
      const auto [centre, divisor] = measure(c.elements(x.view, index));
      for (const gd::dims& i : c.members(index)) {
        at(expected.view, i) = divisor == 0 ? 0 : (value(at(x.view, i)) - centre) / divisor;
      }
    });
    CAPTURE(trial, c.axes, x.view.strides());
    call(x.view, axes{c.axes}, out.view);
    require_elements(
        out, [&](const gd::dims& i) { return at(expected.view, i); },
        [&](const gd::dims& i) {
          return ulp<T>(at(expected.view, i)) +
                 16 * roundoff<T> * (std::fabs(at(expected.view, i)) + slack);
        });
  }
}

}  // namespace

TEMPLATE_TEST_CASE("normalize and standardize match a plain loop at any scale", "", float, double) {
  using T = TestType;
  require_normalized<T>(
      400,
      [](const auto& x) {
        return std::pair(0.0L, std::sqrt(total(x, [](real e) { return e * e; })));
      },
      0, [](auto... a) { gd::normalize(a...); });
  require_normalized<T>(
      400,
      [](const auto& x) {
        const real n = static_cast<real>(x.size());
        const real mean = total(x, std::identity{}) / n;
        return std::pair(mean,
                         std::sqrt(total(x, [=](real e) { return (e - mean) * (e - mean); }) / n));
      },
      1, [](auto... a) { gd::standardize(a...); });
}

TEST_CASE("normalize takes huge, tiny and zero rows") {
  const float rows[] = {3e30F, 4e30F, 3e-30F, 4e-30F, 0, 0, 3e38F, 3e38F};
  const auto unit = gd::normalize(gd::view(rows, {4, 2}), axes{1});
  const real expected[] = {0.6L, 0.8L, 0.6L, 0.8L, 0, 0, std::sqrt(0.5L), std::sqrt(0.5L)};
  for (int i = 0; i < 8; ++i)
    CHECK(std::fabs(unit.data()[i] - expected[i]) <= 2 * ulp<float>(expected[i]));
  CHECK(values(gd::normalize(std::vector(3, gd::half(0)), axes{0}, gd::clamped{1e-12})) ==
        list{0, 0, 0});
  CHECK(values(gd::normalize(gd::view(rows + 6, {2}), gd::by::sum)) == list{0.5, 0.5});
}

TEST_CASE("normalize takes any total, and checks before it writes") {
  std::vector<float> x{1, -3, NAN, 0, 0, 0};
  const gd::view row(x.data(), {3});
  CHECK(gd::normalize(row, gd::by::l1, gd::skip_nan)(1) == -0.75);
  CHECK(gd::normalize(row, gd::by::max, gd::skip_nan)(1) == -1);
  CHECK(values(gd::normalize(row, gd::guard{})) == list{0, 0, 0});
  CHECK(values(gd::normalize(std::vector<std::uint8_t>{1, 3}, gd::by::sum)) == list{0.25, 0.75});
  x[2] = 1;
  const gd::view rows(x.data(), {2, 3});
  CHECK(refused_index([&] { gd::normalize(rows, axes{1}, rows, gd::checked{}); }) == 1);
  CHECK(x[1] == -3);
  // The input is the first element, four times over.
  gd::normalize(gd::view(x.data(), {4}, {0}), axes{0}, gd::view(x.data(), {4}));
  CHECK(values(x) == list{0.5, 0.5, 0.5, 0.5, 0, 0});
}

TEST_CASE("standardize is right far from zero") {
  const auto z = gd::standardize(std::vector<float>{40000, 40001, 40002, 40003}, axes{0});
  const double expected[] = {-1.34164, -0.44721, 0.44721, 1.34164};
  for (int i = 0; i < 4; ++i) CHECK(std::fabs(z(i) - expected[i]) < 1e-5);
  CHECK(values(gd::standardize(std::vector<float>{1, 3, 5}, gd::ddof{1})) == list{-1, 0, 1});
  CHECK(values(gd::standardize(std::vector(3, 0.1F))) == list{0, 0, 0});
  CHECK(values(gd::standardize(std::vector{0.0F, gd::limits<float>::denorm_min()})) == list{-1, 1});
  const auto wide = gd::accumulate_in<double>;
  CHECK(values(gd::standardize(std::vector{1e8F, 1e8F + 8}, wide)) == list{-1, 1});
  CHECK(std::fabs(gd::standardize(std::vector{3e38F, -3e38F, -3e38F}, wide)(0) - std::sqrt(2.0)) <
        1e-6);
}
