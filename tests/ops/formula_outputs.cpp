#include <guardiv/guardiv.hpp>

#include "support/masked.hpp"

// What the `out` of a formula may be: its shape, and its place among the inputs.

using namespace test;

TEST_CASE("an out may overlap the arrays of a formula") {
  generator random(4);
  for (int trial = 0; trial < 100; ++trial) {
    const std::int64_t n = random.between(1, 90);
    gd::tensor<float> memory({5 * n});
    for (float& e : memory) e = static_cast<float>(random.normal());
    const auto part = [&] {
      const std::int64_t step = random.one_in(3) ? -1 : 1;
      return gd::view(memory.data() + random.between(2 * n, 3 * n), {n, 2}, {2 * step, step});
    };
    const auto out = part();
    const auto formula = gd::lazy(trial % 4 == 0 ? out : part()) - part();
    gd::tensor<float> expected = gd::evaluate(formula);
    gd::view<float> written = out;
    if (trial % 3 == 0) {
      gd::evaluate(formula, out);
    } else if (trial % 3 == 1) {
      expected = gd::sum(expected, gd::axes{1}, gd::keep_dims);
      gd::sum(formula, gd::axes{1}, written = out.slice(1, 0, 1));
    } else {
      expected = gd::normalize(expected, gd::axes{0});
      gd::normalize(formula, gd::axes{0}, out);
    }
    require_close(
        written.shape(), [&](const gd::dims& i) { return at(written, i); },
        [&](const gd::dims& i) { return at(expected.view(), i); });
  }
}

TEST_CASE("slices of one small array may be the inputs and the out of a formula") {
  generator random(11);
  for (int trial = 0; trial < 300; ++trial) {
    const gd::dims shape{random.between(1, 3), random.between(1, 9), random.between(1, 40)};
    gd::tensor<float> memory({3, random.one_in(2) ? shape[1] : 9, 90});
    for (float& e : memory) e = static_cast<float>(random.normal());
    const auto part = [&](bool may_repeat) {
      auto x = memory.view();
      for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t n = may_repeat && random.one_in(3) ? 1 : shape[axis];
        const std::int64_t start = random.between(0, x.shape()[axis] - n);
        x = x.slice(axis, start, start + n);
      }
      return x;
    };
    const auto out = part(false), a = trial % 4 == 0 ? out : part(false);
    const auto b = part(true), repeated = b.broadcast_to(shape);
    gd::tensor<float> expected(shape);
    for_each_index(shape,
                   [&](const gd::dims& i) { at(expected.view(), i) = at(a, i) - at(repeated, i); });
    gd::evaluate(gd::lazy(a) - b, out);
    require_close(
        shape, [&](const gd::dims& i) { return at(out, i); },
        [&](const gd::dims& i) { return at(expected.view(), i); });
  }
}

TEST_CASE("a bad formula is refused before anything is written") {
  const float a[] = {1, 2, 3};
  const float b[] = {5, 5, 3};
  const float pair[] = {1, 2};
  float out[] = {7, 7, 7};
  CHECK(refused_index([&] { gd::divide(a, gd::lazy(a) - b, out, gd::checked{}); }) == 2);
  const auto names_both = ContainsSubstring("(3) and (2)");
  CHECK_THROWS_WITH(gd::evaluate(gd::lazy(a) - pair, out), names_both);
  CHECK_THROWS_WITH(gd::normalize(gd::lazy(a) - pair, gd::axes{0}, out), names_both);
  CHECK_THROWS_AS(gd::divide(a, gd::lazy(a) - pair, out, gd::checked{}), gd::shape_error);
  CHECK(values(out) == list{7, 7, 7});
}

TEST_CASE("the out of a formula has just the shape that its arrays broadcast to") {
  generator random(12);
  gd::tensor<float> memory({3, 100});
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const auto any_array = [&](int which) {
      gd::dims shape;
      for (std::int64_t rank = random.between(0, 3); rank > 0; --rank)
        shape.push_back(random.one_in(8) ? 3 : random.one_in(2) ? 1 : 4);
      return gd::view(&memory(which, 0), shape);
    };
    const auto a = any_array(0), b = any_array(1), out = any_array(2);
    const auto extent = [](const auto& x, int back) {
      return back > x.rank() ? 1 : x.shape()[x.rank() - back];
    };
    bool fits = out.rank() == std::max(a.rank(), b.rank());
    for (int back = 1; back <= out.rank(); ++back) {
      const auto [least, most] = std::minmax({extent(a, back), extent(b, back)});
      fits = fits && extent(out, back) == most && (least == 1 || least == most);
    }
    CAPTURE(a.shape(), b.shape(), out.shape());
    gd::fill(out, 7);
    if (fits) gd::evaluate(gd::lazy(a) + b, out);
    if (!fits) REQUIRE_THROWS_AS(gd::evaluate(gd::lazy(a) + b, out), gd::shape_error);
    REQUIRE(gd::amax(out) == (fits ? 0 : 7));
    refused += fits ? 0 : 1;
  }
  CHECK((refused > 100 && refused < 1900));
  const auto rows = memory.view().slice(0, 0, 2).slice(1, 0, 16);
  CHECK_THROWS_WITH(gd::evaluate(gd::lazy(rows) + 1, gd::view(&memory(2, 0), {2, 16}, {15, 1})),
                    ContainsSubstring("overlaps itself"));
}
