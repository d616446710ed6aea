// Maps of several channels of the same pixels, against a plain loop.

#include <guardiv/guardiv.hpp>

#include "support/check.hpp"

using namespace test;

TEMPLATE_TEST_CASE("channels of the same pixels are read rightly, and no further", "", float,
                   double, std::uint8_t, std::uint16_t) {
  using T = TestType;
  generator random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const std::int64_t channels = random.between(2, 5), layers = random.between(1, 2);
    const std::int64_t rows = random.between(1, 5), columns = random.between(60, 2500);
    const std::int64_t pitch = columns * channels + (trial % 2 == 0 ? 0 : random.between(1, 9));
    std::int64_t first[3];
    for (std::int64_t& f : first) f = random.between(0, channels - (trial % 5 == 0 ? 0 : 1));
    // The sanitizers would see a read past the last channel that is named.
    const std::int64_t last = *std::max_element(first, first + 3) + (columns - 1) * channels;
    std::vector<T> memory(static_cast<std::size_t>((layers * rows - 1) * pitch + last + 1));
    for (T& e : memory) e = static_cast<T>(random.between(1, 200));
    const gd::dims shape{layers, rows, columns};
    const auto channel = [&](int k, std::int64_t layer) {
      return gd::view(memory.data() + first[k], shape, {layer, pitch, channels});
    };
    // The third may be of the same pixels in the first layer only.
    const auto a = channel(0, rows * pitch), b = channel(1, rows * pitch);
    const auto c = channel(2, trial % 3 == 0 ? 0 : rows * pitch);
    gd::tensor<double> sums(shape), ratios(shape);
    CAPTURE(trial, shape, channels, pitch);
    REQUIRE(allocated_bytes([&] { gd::evaluate(gd::lazy(a) * 4 + gd::lazy(b) * c, sums); }) == 0);
    gd::divide(gd::lazy(a) - b, c, ratios);
    bool right = true;
    for_each_index(shape, [&](const gd::dims& i) {
      const double x = at(a, i), y = at(b, i), z = at(c, i);
      right = right && at(sums.view(), i) == 4 * x + y * z && at(ratios.view(), i) == (x - y) / z;
    });
    REQUIRE(right);
  }
}

TEST_CASE("a channel may be made in place from all those of its pixels") {
  gd::tensor<float> image({3000, 4});
  for (std::int64_t i = 0; i < image.size(); ++i) image.data()[i] = static_cast<float>(i);
  const auto channel = [&](int k) { return image.view().slice(1, k, k + 1); };
  gd::evaluate(gd::lazy(channel(0)) + channel(1) + channel(3), channel(1));
  for (std::int64_t i = 0; i < image.size(); ++i)
    REQUIRE(image.data()[i] == static_cast<float>(i % 4 == 1 ? 3 * i + 1 : i));
}

TEMPLATE_TEST_CASE("some channels become planes, in either order", "", float, double, std::uint8_t,
                   std::uint16_t) {
  using T = TestType;
  generator random(2);
  for (int trial = 0; trial < 300; ++trial) {
    const std::int64_t channels = random.between(2, 5), taken = random.between(1, channels);
    const std::int64_t pixels = random.between(1, trial % 2 == 0 ? 70 : 3000);
    std::vector<T> memory(static_cast<std::size_t>((pixels - 1) * channels + taken));
    for (T& e : memory) e = static_cast<T>(random.between(0, 255));
    const bool is_reversed = random.one_in(2);
    const gd::view x(memory.data() + (is_reversed ? taken - 1 : 0), {taken, pixels},
                     {is_reversed ? -1 : 1, channels});
    gd::tensor<T> planes(x.shape());
    gd::evaluate(x, planes);
    CAPTURE(trial, channels, taken, pixels, is_reversed);
    bool right = true;
    for_each_index(x.shape(),
                   [&](const gd::dims& i) { right = right && at(planes.view(), i) == at(x, i); });
    REQUIRE(right);
  }
}
