// Layouts that have ways of their own to a kernel, against plain loops.

#include <guardiv/guardiv.hpp>

#include <optional>

#include "support/check.hpp"
#include "support/forced_paths.hpp"

using namespace test;

namespace {

/// Small whole numbers, whose sums and products are exact in any order.
template <class T>
gd::tensor<T> whole_numbers(const gd::dims& shape, generator& random) {
  gd::tensor<T> x(shape);
  for (T& e : x) e = static_cast<T>(random.between(0, 100));
  return x;
}

}  // namespace

TEST_CASE("a number for each long row reaches all of that row") {
  generator random(1);
  for (int trial = 0; trial < 30; ++trial) {
    const std::int64_t rows = random.between(1, 300), columns = random.between(8, 700);
    const auto x = whole_numbers<float>({rows, columns}, random);
    const auto gain = whole_numbers<float>({rows, 1}, random);
    const auto bias = whole_numbers<std::int16_t>({rows, 1}, random);
    CAPTURE(trial, rows, columns);
    std::optional<forced_paths> as_if_large;
    if (trial % 3 == 0) as_if_large.emplace();
    const auto scaled = gd::evaluate(gd::lazy(x) * gain + bias);
    require_close(
        x.shape(), [&](const gd::dims& i) { return scaled(i[0], i[1]); },
        [&](const gd::dims& i) { return real{x(i[0], i[1])} * gain(i[0], 0) + bias(i[0], 0); });
    auto in_place = gd::evaluate(x);
    gd::evaluate(gain * gd::lazy(in_place) + bias, in_place);
    REQUIRE(values(in_place) == values(scaled));
    const auto turned = gd::evaluate(x.view().transpose());
    REQUIRE(values(gd::evaluate(gd::lazy(gain) * turned.view().transpose() + bias)) ==
            values(scaled));
    const auto plain = gd::layer_norm(x, gd::axes{1});
    REQUIRE(values(gd::layer_norm(x, gd::axes{1}, gd::affine(gain, bias))) ==
            values(gd::evaluate(gd::lazy(plain) * gain + bias)));
  }
}

TEMPLATE_TEST_CASE("a number for each short row fills that row and no more", "", std::uint8_t,
                   std::int16_t, float) {
  using T = TestType;
  generator random(9);
  for (std::int64_t columns = 1; columns < 70; ++columns) {
    const std::int64_t rows = random.between(1, 40);
    const auto numbers = whole_numbers<T>({rows, 1}, random);
    std::vector<T> memory(static_cast<std::size_t>(rows * columns + 64), 101);
    std::vector<T> expected = memory;
    for (std::int64_t r = 0; r < rows; ++r)
      std::fill_n(expected.data() + r * columns, columns, numbers(r, 0));
    CAPTURE(rows, columns);
    gd::evaluate(numbers.view().broadcast_to({rows, columns}),
                 gd::view(memory.data(), {rows, columns}));
    REQUIRE(memory == expected);
  }
}

TEST_CASE("a thread that is left one column of each row maps it") {
  generator random(4);
  const forced_paths as_if_large;
  const auto columns = whole_numbers<float>({129, 17}, random);
  const auto gain = whole_numbers<float>({17, 129}, random);
  const auto x = columns.view().transpose();
  gd::tensor<float> out(x.shape());
  gd::evaluate(gd::lazy(x) * gain - gd::row::amax(x), gd::axes{1}, out, gd::parallel{2});
  const auto most = gd::amax(x, gd::axes{1});
  require_close(
      x.shape(), [&](const gd::dims& i) { return out(i[0], i[1]); },
      [&](const gd::dims& i) { return x(i[0], i[1]) * gain(i[0], i[1]) - most(i[0]); });
}

TEST_CASE("a softmax that is fetched ahead but not streamed keeps its bits") {
  generator random(5);
  auto x = whole_numbers<float>({70, 300}, random);
  const auto expected = values(gd::softmax(x, gd::axes{1}));
  const forced_paths as_if_large;
  gd::detail::threshold.streamed_bytes = gd::limits<std::int64_t>::max();
  CHECK(values(gd::softmax(x, gd::axes{1})) == expected);
  gd::softmax(x, gd::axes{1}, x);
  CHECK(values(x) == expected);
}

TEMPLATE_TEST_CASE("a pooling finds the greatest of each square", "", std::uint8_t, std::int16_t,
                   float, double) {
  generator random(2);
  for (int trial = 0; trial < 40; ++trial) {
    const std::int64_t rows = random.between(1, 60), columns = random.between(1, 40);
    const std::int64_t side = random.between(2, 3);
    const auto x = whole_numbers<TestType>({rows, side, columns, side}, random);
    const auto pooled = gd::amax(x, gd::axes{1, 3});
    CAPTURE(rows, columns, side);
    require_close(
        pooled.shape(), [&](const gd::dims& i) { return pooled(i[0], i[1]); },
        [&](const gd::dims& i) {
          TestType most = 0;
          for (std::int64_t k = 0; k < side * side; ++k)
            most = std::max(most, x(i[0], k / side, i[1], k % side));
          return most;
        });
  }
}

TEMPLATE_TEST_CASE("channels go from planes to pixels, and are picked from those", "", std::uint8_t,
                   std::int16_t, float, double) {
  generator random(4);
  for (int trial = 0; trial < 60; ++trial) {
    const std::int64_t channels = 2 + trial % 3, pixels = random.between(1, 300);
    const auto planes = whole_numbers<TestType>({channels, pixels}, random);
    gd::tensor<TestType> image({pixels, channels}), one({pixels, 1});
    CAPTURE(channels, pixels);
    gd::evaluate(planes.view().transpose(), image);
    require_close(
        image.shape(), [&](const gd::dims& i) { return image(i[0], i[1]); },
        [&](const gd::dims& i) { return planes(i[1], i[0]); });
    const std::int64_t picked = random.between(0, channels - 1);
    gd::evaluate(image.view().slice(1, picked, picked + 1), one);
    require_close(
        one.shape(), [&](const gd::dims& i) { return one(i[0], 0); },
        [&](const gd::dims& i) { return planes(picked, i[0]); });
  }
}

TEST_CASE("poolings, channels and crops have the bits of their elements in one row") {
  generator random(5);
  for (int trial = 0; trial < 60; ++trial) {
    const bool pools = trial % 2 == 0;
    const std::int64_t outputs = random.between(1, 40), runs = random.between(2, 9);
    const std::int64_t run = pools ? 2 : random.between(20, trial % 4 == 1 ? 600 : 2500);
    gd::tensor<float> x({pools ? 20 : 1, runs, outputs + trial % 3, run}), y(x.shape());
    for (float& e : x) e = static_cast<float>(random.normal());
    for (float& e : y) e = static_cast<float>(random.normal());
    const auto a = x.view().slice(2, 0, outputs), b = y.view().slice(2, 0, outputs);
    const gd::dims swapped{0, 2, 1, 3};
    const auto p = gd::evaluate(a.transpose(swapped)), q = gd::evaluate(b.transpose(swapped));
    const gd::axes apart{1, 3}, together{2, 3};
    CAPTURE(outputs, runs, run);
    REQUIRE(values(gd::mean(a, apart)) == values(gd::mean(p, together)));
    REQUIRE(values(gd::amin(a, apart)) == values(gd::amin(p, together)));
    REQUIRE(values(gd::variance(a, apart)) == values(gd::variance(p, together)));
    REQUIRE(values(gd::sum(gd::lazy(a) * b, apart)) == values(gd::sum(gd::lazy(p) * q, together)));
  }
}

TEST_CASE("many short rows have the dot products and the cumulative sums of a plain loop") {
  generator random(3);
  for (int trial = 0; trial < 60; ++trial) {
    const std::int64_t rows = random.between(20, 900), columns = 2 + trial % 15;
    const auto a = whole_numbers<float>({rows, columns}, random);
    const auto b = whole_numbers<std::uint8_t>({trial % 2 == 0 ? rows : 1, columns}, random);
    const auto dots = gd::sum(gd::lazy(a) * b, gd::axes{1});
    gd::tensor<float> sums(a.shape());
    gd::cumsum(a, 1, sums);
    std::vector<double> expected_dots, expected_sums;
    for (std::int64_t r = 0; r < rows; ++r) {
      double dot = 0, sum = 0;
      for (std::int64_t c = 0; c < columns; ++c) {
        dot += double{a(r, c)} * b(r % b.shape()[0], c), sum += a(r, c);
        expected_sums.push_back(sum);
      }
      expected_dots.push_back(dot);
    }
    CAPTURE(rows, columns);
    REQUIRE(values(dots) == expected_dots);
    REQUIRE(values(sums) == expected_sums);
  }
}
