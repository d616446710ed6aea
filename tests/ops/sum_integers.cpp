#include <guardiv/ops/mean.hpp>

#include "support/check.hpp"
#include "support/guards.hpp"

using namespace test;
using gd::axes;

TEMPLATE_TEST_CASE("integer sums and means are exact on any axes and strides", "", std::int8_t,
                   std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
                   std::int64_t, std::uint64_t) {
  using T = TestType;
  generator random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const reduction_case c(random);
    const scattered<T> x(c.shape, random, [&] { return random.any<T>(); });
    CAPTURE(trial, c.shape, x.view.strides(), c.axes);
    wide count = 0;
    const auto total = [&](const gd::dims& i) {
      const auto members = c.members(i);
      count = static_cast<wide>(members.size());
      wide sum = 0;
      for (const gd::dims& member : members) sum += at(x.view, member);
      return sum;
    };
    const scattered<double> doubles(c.out_shape, random);
    gd::sum(x.view, axes{c.axes}, doubles.view);
    require_elements(doubles, [&](const gd::dims& i) { return static_cast<double>(total(i)); });

    real mean = 0;
    gd::mean(x.view, axes{c.axes}, doubles.view);
    require_elements(
        doubles,
        [&](const gd::dims& i) {
          return mean = static_cast<real>(total(i)), mean /= static_cast<real>(count);
        },
        [&](const gd::dims&) { return ulp<double>(mean) * 0.501L; });

    const scattered<T> means(c.out_shape, random);
    gd::mean(x.view, axes{c.axes}, means.view, gd::guard{0, 9});
    require_elements(means, [&](const gd::dims& i) {
      const wide sum = total(i);
      return count == 0 ? 9 : static_cast<real>(whole_quotient(sum, count, mode::nearest));
    });
  }
  // Blocks full of the extremes must not overflow their lanes.
  for (const T extreme : {gd::limits<T>::max(), gd::limits<T>::lowest()}) {
    const std::vector<T> data(90000, extreme);
    std::vector<T> out(3);
    gd::mean(gd::view(data.data(), {30000, 3}), axes{0}, out, gd::guard{});
    CHECK(out == std::vector<T>(3, extreme));
    CHECK(gd::mean(data) == static_cast<double>(extreme));
  }
}

TEST_CASE("an integer sum has 64 bits, and throws if it does not fit") {
  STATIC_CHECK(std::is_same_v<decltype(gd::sum(std::vector<std::uint8_t>{})), std::uint64_t>);
  CHECK(gd::sum(std::vector<std::int8_t>(1000, -128)) == -128000);
  CHECK(gd::sum(std::vector<std::int64_t>{INT64_MAX, INT64_MAX, INT64_MIN}) == INT64_MAX - 1);
  CHECK_THROWS_AS(gd::sum(std::vector<std::int64_t>{INT64_MAX, 1}), std::overflow_error);
  CHECK_THROWS_AS(gd::sum(std::vector<std::uint64_t>{UINT64_MAX, 1}), std::overflow_error);
  std::uint8_t byte = 0;
  CHECK_THROWS_WITH(gd::sum(std::vector<std::uint8_t>{200, 56}, axes{0}, gd::view(&byte, {})),
                    "guardiv::sum: the result does not fit its integer type");
}

TEST_CASE("a mean into an integer out takes a rounding, and is checked") {
  std::int32_t out = 0;
  const gd::view one(&out, {});
  gd::mean(std::vector{INT32_MAX, INT32_MAX}, axes{0}, one);
  CHECK(out == INT32_MAX);
  for_each_rounding([&](auto rounding, mode m) {
    for (int total = -9; total <= 9; ++total) {
      gd::mean(std::vector{total, 0, 0, 0}, axes{0}, one, rounding);
      CHECK(out == static_cast<int>(whole_quotient(total, 4, m)));
    }
  });
  CHECK_THROWS_AS(gd::mean(std::vector<int>{}, axes{0}, one), gd::division_error);
}

TEMPLATE_TEST_CASE("means of a few short integers are rounded once, to any type", "", std::uint8_t,
                   std::int16_t, std::uint16_t) {
  using T = TestType;
  generator random(7);
  for (int trial = 0; trial < 120; ++trial) {
    const std::int64_t rows = random.between(1, 4), columns = random.between(1, 5);
    const gd::dims shape{random.between(1, 3), rows, random.between(1, 300), columns};
    gd::tensor<T> x(shape);
    for (T& e : x)
      e = static_cast<T>(random.between(gd::limits<T>::lowest(), gd::limits<T>::max()));
    const gd::axes block{1, 3};
    const auto sums = gd::sum(x, block);
    CAPTURE(trial, shape);
    const auto check = [&]<class Out>(Out /*type*/) {
      gd::tensor<Out> means(sums.shape()), expected(sums.shape());
      gd::mean(x, block, means);
      for (std::int64_t i = 0; i < sums.size(); ++i) {
        const double mean =
            static_cast<double>(sums.data()[i]) / static_cast<double>(rows * columns);
        expected.data()[i] = static_cast<Out>(std::integral<Out> ? std::nearbyint(mean) : mean);
      }
      REQUIRE(values(means) == values(expected));
    };
    check(T{}), check(gd::half{}), check(gd::bfloat16{}), check(float{}), check(double{});
  }
}
