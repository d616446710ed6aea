#include <guardiv/ops/divide.hpp>

#include <experimental/mdspan>

#include "support/check.hpp"

using namespace test;
namespace md = std::experimental;

TEST_CASE("an mdspan of any strided layout is an array") {
  float data[] = {2, 4, 6, 8, 10, 12};
  using shape = md::extents<int, 2, md::dynamic_extent>;
  const md::mdspan<const float, shape> rows(data, 3);
  const md::mdspan<float, shape, md::layout_left> columns(data, 3);
  const md::mdspan stepped(data, md::layout_stride::mapping<shape>(shape(2), std::array{1, 4}));
  CHECK(&gd::view_of(rows)(1, 1) == &rows(1, 1));
  CHECK(&gd::view_of(columns)(0, 2) == &columns(0, 2));
  CHECK(&gd::view_of(stepped)(1, 1) == &stepped(1, 1));
  CHECK(gd::view_of(md::mdspan<float, md::extents<int>>(data)).rank() == 0);
  CHECK(allocations([&] { gd::divide(stepped, 2, stepped); }) == 0);
  CHECK(values(data) == list{1, 2, 6, 8, 5, 6});
}

namespace {

/// Reads `p[i * (2 + Bend * i)]`.
template <std::size_t Bend>
struct spaced : md::default_accessor<float> {
  using offset_policy = spaced;
  static float& access(float* p, std::size_t i) { return p[i * (2 + Bend * i)]; }
};

struct layout_from_one {
  template <class Extents>
  struct mapping : md::layout_right::mapping<Extents> {
    using md::layout_right::mapping<Extents>::mapping;
    using layout_type = layout_from_one;
    int operator()(int i) const { return i + 1; }
  };
};

}  // namespace

TEST_CASE("an mdspan is read through its own accessor and mapping, or refused") {
  float data[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  using shape = md::extents<int, 3>;
  CHECK(values(gd::divide(md::mdspan<float, shape, md::layout_right, spaced<0>>(data), 1)) ==
        list{1, 3, 5});
  CHECK(values(gd::divide(md::mdspan<float, shape, layout_from_one>(data), 1)) == list{2, 3, 4});
  CHECK_THROWS_WITH(gd::view_of(md::mdspan<float, shape, md::layout_right, spaced<1>>(data)),
                    ContainsSubstring("do not lie at even strides"));
}
