#include <guardiv/plan/loop_nest.hpp>

#include <set>

#include "support/check.hpp"

using namespace test;
namespace detail = gd::detail;

namespace {

std::int64_t offset_at(const detail::strided& x, const gd::dims& index) {
  std::int64_t bytes = 0;
  for (int i = 0; i < x.shape.size(); ++i) {
    if (x.shape[i] != 1)
      bytes += index[index.size() - x.shape.size() + i] * x.strides[i] * x.element_size;
  }
  return bytes;
}

}  // namespace

TEST_CASE("a loop nest meets each position once, in all of its arrays alike") {
  generator random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const gd::dims shape = random.shape();
    if (detail::element_count(shape) > 2000) continue;
    std::vector<detail::strided> arrays(static_cast<std::size_t>(random.between(1, 9)));
    std::vector<const detail::strided*> pointers;
    for (detail::strided& x : arrays) {
      x.shape = pointers.empty() ? shape : random.broadcastable(shape);
      x.strides = random.place(x.shape).strides;
      x.element_size = std::int64_t{1} << random.between(0, 3);
      pointers.push_back(&x);
    }
    std::multiset<std::vector<std::int64_t>> expected;
    for_each_index(shape, [&](const gd::dims& index) {
      std::vector<std::int64_t> offsets;
      for (const detail::strided& x : arrays) offsets.push_back(offset_at(x, index));
      expected.insert(offsets);
    });
    const auto count = static_cast<int>(pointers.size());
    std::int64_t room[9 * detail::loop_nest::room_for(4)];
    const detail::loop_nest nest(shape, pointers.data(), count, room);
    std::multiset<std::vector<std::int64_t>> met;
    nest.for_each_run(0, nest.steps(), [&](std::int64_t step, std::int64_t length) {
      for (std::int64_t i = 0; i < length; ++i) {
        std::vector<std::int64_t> offsets;
        for (int k = 0; k < count; ++k)
          offsets.push_back(nest.offset(nest.strides(k), step) + i * *nest.strides(k));
        met.insert(offsets);
      }
    });
    CAPTURE(trial, shape);
    REQUIRE((met == expected));
  }
}

TEST_CASE("loops follow the first array upward, and merge only where every array allows") {
  const detail::strided turned{{{4, 5, 6}, {1, -4, 20}}, nullptr, 4};
  const detail::strided planes{{{6}, {1}}, nullptr, 4};
  const detail::own_nest alone(turned.shape, {&turned});
  CHECK((alone.depth() == 1 && alone.extent(0) == 120 && alone.offset(alone.strides(0), 0) == -64));
  const detail::own_nest both(turned.shape, {&turned, &planes});
  CHECK((both.depth() == 2 && both.extent(0) == 20 && both.strides(1)[1] == 4));
  CHECK((both.is_even(0) && !both.is_even(1) && both.offset(both.strides(1), 60) == 12));
}
