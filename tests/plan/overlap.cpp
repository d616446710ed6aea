#include <guardiv/plan/overlap.hpp>

#include <set>

#include "support/check.hpp"

using namespace test;

TEST_CASE("overlap is decided exactly for any small strides") {
  generator random(1);
  static std::byte memory[2048];
  struct sample {
    gd::detail::strided array;
    std::multiset<std::byte*> bytes;
  };
  for (int trial = 0; trial < 5000; ++trial) {
    sample both[2] = {};
    for (sample& s : both) {
      for (auto rank = random.between(0, 3); rank > 0; --rank) {
        s.array.shape.push_back(random.between(1, 4));
        s.array.strides.push_back(random.between(-12, 12));
      }
      s.array.data = memory + random.between(1000, 1040);
      s.array.element_size = std::int64_t{1} << random.between(0, 2);
      for_each_index(s.array.shape, [&](const gd::dims& index) {
        std::byte* first = s.array.data;
        for (int i = 0; i < index.size(); ++i)
          first += index[i] * s.array.strides[i] * s.array.element_size;
        for (int i = 0; i < s.array.element_size; ++i) s.bytes.insert(first + i);
      });
      const std::set<std::byte*> distinct(s.bytes.begin(), s.bytes.end());
      REQUIRE(gd::detail::may_overlap_itself(s.array) == (distinct.size() < s.bytes.size()));
    }
    const bool shared = std::any_of(both[0].bytes.begin(), both[0].bytes.end(),
                                    [&](std::byte* p) { return both[1].bytes.contains(p); });
    REQUIRE(gd::detail::may_overlap(both[0].array, both[1].array) == shared);
  }
}

TEST_CASE("stepped slices are told apart at any length") {
  // No element is touched, so the memory need not be there.
  const auto overlap = [](std::int64_t first, std::int64_t step, std::int64_t other,
                          std::int64_t other_step) {
    static std::byte origin[64];
    const gd::detail::layout a{{12'000'000 / step, 2}, {2 * step, 1}};
    const gd::detail::layout b{{12'000'000 / other_step, 2}, {2 * other_step, 1}};
    return gd::detail::may_overlap({a, origin + 8 * first, 4}, {b, origin + 8 * other, 4});
  };
  CHECK_FALSE(overlap(0, 2, 1, 4));
  CHECK_FALSE(overlap(0, 6, 3, 4));
  CHECK(overlap(0, 2, 2, 4));
  CHECK(overlap(0, 3, 1, 4));
}
