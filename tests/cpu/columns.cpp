// Folds across rows whose elements are staged, a part of a block at a time, against the same
// elements stored in rows.

#include <guardiv/guardiv.hpp>

#include "support/check.hpp"

using namespace test;

TEMPLATE_TEST_CASE("staged columns have the bits of stored rows, and take no heap", "", float,
                   double) {
  using T = TestType;
  generator random(1);
  for (int trial = 0; trial < 80; ++trial) {
    // The outputs are layers of columns, and their elements come in runs.
    const std::int64_t runs = trial % 2 == 0 ? 1 : random.between(2, 12);
    const std::int64_t layers = trial % 3 == 0 ? random.between(2, 3) : 1;
    const std::int64_t run = random.between(2, 700 / runs), columns = random.between(8, 140);
    gd::tensor<T> memory({runs, layers, run + 1, 2 * columns}), y({runs, layers, run, columns});
    for (T& e : memory) e = static_cast<T>(random.normal());
    for (T& e : y) e = static_cast<T>(random.normal());
    const auto x = memory.view().slice(2, 0, run).slice(3, 0, 2 * columns, 2);
    const bool is_shared = random.one_in(2);
    const int rarity = random.one_in(2) ? 2 : 30;
    gd::tensor<bool> mask({runs, 1, run, is_shared ? 1 : columns});
    for (bool& e : mask) e = random.one_in(rarity);
    const gd::dims turned{1, 3, 0, 2};
    const auto stored = gd::evaluate(gd::lazy(x.transpose(turned)) * y.view().transpose(turned));
    const auto formula = gd::lazy(x) * y;
    const auto present = gd::where(mask), in_rows = gd::where(mask.view().transpose(turned));
    const gd::axes apart{0, 2}, together{2, 3};
    gd::tensor<T> out({layers, columns});
    gd::tensor<std::int64_t> positions(out.shape());
    CAPTURE(trial, runs, layers, run, columns, is_shared, rarity);
    REQUIRE(allocated_bytes([&] { gd::variance(formula, apart, out); }) == 0);
    REQUIRE(values(out) == values(gd::variance(stored, together)));
    REQUIRE(allocated_bytes([&] { gd::variance(formula, apart, out, present, gd::guard{}); }) == 0);
    REQUIRE(values(out) == values(gd::variance(stored, together, in_rows, gd::guard{})));
    REQUIRE(allocated_bytes([&] { gd::argmax(formula, apart, positions); }) == 0);
    REQUIRE(values(positions) == values(gd::argmax(stored, together)));
    REQUIRE(allocated_bytes([&] { gd::sum(x, apart, out, present); }) == 0);
    REQUIRE(values(out) == values(gd::sum(gd::evaluate(x.transpose(turned)), together, in_rows)));
  }
}
