// Reductions over the middle axis of (layers, count, width), where a register holds more than one
// row of a layer, against the same elements stored in rows.

#include <guardiv/guardiv.hpp>

#include "support/check.hpp"
#include "support/thread_executor.hpp"

using namespace test;

TEMPLATE_TEST_CASE("narrow layers have the bits of stored rows, and take no heap", "", float,
                   double, gd::bfloat16, std::uint8_t) {
  using T = TestType;
  generator random(1);
  thread_executor threads;
  const gd::axes middle{1}, last{2};
  for (int trial = 0; trial < 150; ++trial) {
    const gd::dims shape{random.between(16, trial % 10 == 0 ? 3000 : 150),
                         random.between(2, trial % 3 == 0 ? 300 : 20), random.between(2, 17)};
    // The sanitizers would see a lane that left a vector of just this size.
    std::vector<T> memory(static_cast<std::size_t>(shape[0] * shape[1] * shape[2]));
    const gd::view x(memory.data(), shape);
    for (T& e : memory) e = static_cast<T>(static_cast<float>(random.between(0, 2500)) / 10);
    // These sums need a second try.
    if (trial % 4 == 0) x(3, 0, 1) = x(3, 1, 1) = gd::limits<T>::max();
    gd::tensor<T> rows({shape[0], shape[2], shape[1]});
    gd::evaluate(x.transpose(1, 2), rows);
    CAPTURE(trial, shape);
    const auto means = gd::mean(rows, last);
    auto out = means;
    gd::fill(out, 0);
    REQUIRE(allocated_bytes([&] { gd::mean(x, middle, out); }) == 0);
    REQUIRE(values(out) == values(means));
    REQUIRE(values(gd::sum(x, middle, gd::parallel_on(threads, 3))) == values(gd::sum(rows, last)));
    REQUIRE(values(gd::amin(x, middle)) == values(gd::amin(rows, last)));
    REQUIRE(values(gd::norm(x, middle)) == values(gd::norm(rows, last)));
    REQUIRE(values(gd::sum(gd::lazy(x) * x, middle)) ==
            values(gd::sum(gd::lazy(rows) * rows, last)));
  }
}
