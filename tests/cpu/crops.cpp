// Reductions over crops, whose rows are folded where they lie.

#include <guardiv/guardiv.hpp>

#include <algorithm>

#include "support/check.hpp"

using namespace test;

TEMPLATE_TEST_CASE("crops have the sums, maxima and masked sums of a plain loop", "", std::uint8_t,
                   std::int32_t) {
  using T = TestType;
  generator random(1);
  for (int trial = 0; trial < 48; ++trial) {
    // Some have more rows than are merged at once, and more elements than a chunk.
    const bool is_tall = trial % 8 == 0;
    const std::int64_t planes = is_tall ? 2 : random.between(1, 10);
    const std::int64_t height = is_tall ? random.between(260, 600) : random.between(6, 20);
    const std::int64_t width = random.between(370, 520) / std::int64_t{sizeof(T)};
    gd::tensor<T> memory({planes, height + 1, width + 3});
    gd::tensor<bool> present({height, trial % 3 == 0 ? 1 : width});
    for (T& e : memory) e = static_cast<T>(random.bits());
    for (bool& e : present) e = !random.one_in(3);
    auto x = memory.view().slice(1, 0, height).slice(2, 2, width + 2);
    if (random.one_in(3)) x = x.slice(1, height - 1, -1, -1);
    // The outputs are the planes, the rows, or one for all.
    const auto kept = static_cast<int>(random.between(0, 2));
    const gd::axes along = kept == 2 ? gd::axes{0, 1, 2} : gd::axes{1 - kept, 2};
    const auto outputs = static_cast<std::size_t>(kept == 2 ? 1 : x.shape()[kept]);
    list sums(outputs), masked_sums(outputs), maxima(outputs, gd::limits<T>::lowest());
    for_each_index(x.shape(), [&](const gd::dims& i) {
      const auto to = static_cast<std::size_t>(kept == 2 ? 0 : i[kept]);
      const double e = at(x, i);
      sums[to] += e, maxima[to] = std::max(maxima[to], e);
      masked_sums[to] += at(present.view(), i) ? e : 0;
    });
    CAPTURE(trial, x.shape(), x.strides(), along.list());
    REQUIRE(values(gd::sum(x, along)) == sums);
    REQUIRE(values(gd::amax(x, along)) == maxima);
    REQUIRE(values(gd::sum(x, along, gd::where(present))) == masked_sums);
  }
}

TEMPLATE_TEST_CASE("sums over the runs of a crop have the bits of its copy", "", float, double) {
  using T = TestType;
  generator random(2);
  for (int trial = 0; trial < 40; ++trial) {
    // Runs of whole lines and of broken ones, on both sides of the lengths that are listed.
    const std::int64_t width = trial % 10 == 0  ? random.between(8000, 8600)
                               : trial % 4 == 1 ? 16 * random.between(3, 20)
                                                : random.between(44, 300);
    const std::int64_t height = 600 / width + 2, images = random.between(1, 3);
    const std::int64_t layers = random.between(1, 2),
                       channels = random.between(1, width > 300 ? 2 : 12);
    gd::tensor<T> memory({layers, images, channels + 1, height, width + 3});
    for (T& e : memory) e = static_cast<T>(random.normal(1));
    const auto x = memory.view().slice(2, 1, channels + 1).slice(4, 3, width + 3);
    gd::tensor<bool> present({height, width});
    for (bool& e : present) e = !random.one_in(3);
    const gd::dims swapped{0, 2, 1, 3, 4};
    const gd::tensor<T> copy = gd::evaluate(x.transpose(swapped)), dense = gd::evaluate(x);
    const gd::axes apart{1, 3, 4}, together{2, 3, 4};
    CAPTURE(trial, x.shape());
    gd::tensor<T> out({layers, channels});
    REQUIRE(allocations([&] { gd::mean(x, apart, out); }) == 0);
    REQUIRE(values(out) == values(gd::mean(copy, together)));
    REQUIRE(values(gd::variance(x, apart)) == values(gd::variance(copy, together)));
    REQUIRE(values(gd::sum(x, apart, gd::where(present))) ==
            values(gd::sum(copy, together, gd::where(present))));
    REQUIRE(gd::sum(x) == gd::sum(dense));
    REQUIRE(gd::sum(gd::lazy(dense) * x) == gd::sum(gd::lazy(dense) * dense));
  }
}
