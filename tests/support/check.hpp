#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/random.hpp"
#include "support/reference.hpp"

namespace test {

using Catch::Matchers::ContainsSubstring;

/// Any container's elements, to compare with a list.
template <class Range>
std::vector<double> values(const Range& range) {
  std::vector<double> result;
  for (const auto& x : range) result.push_back(static_cast<double>(x));
  return result;
}

using list = std::vector<double>;

using by_index = std::function<real(const gd::dims&)>;

/// Fails at the first index where `actual` is further from `expected` than `bound`, or, if there is
/// no bound, not the same value.
void require_close(const gd::dims& shape, const by_index& actual, const by_index& expected,
                   const by_index& bound = nullptr);

template <class T>
void require_elements(const scattered<T>& out, const by_index& expected,
                      const by_index& bound = nullptr) {
  CAPTURE(out.view.shape(), out.view.strides());
  require_close(
      out.view.shape(), [&](const gd::dims& i) { return value(at(out.view, i)); }, expected, bound);
  REQUIRE(out.sentinels_intact());
}

/// The index of the `division_error` that `call` throws, or -1.
std::int64_t refused_index(const std::function<void()>& call);

/// How often this thread called `operator new` during `call`.
std::int64_t allocations(const std::function<void()>& call);

/// How many bytes it asked for in all.
std::int64_t allocated_bytes(const std::function<void()>& call);

/// The invalid and divide-by-zero flags that `call` raises.
int raised_flags(const std::function<void()>& call);

/// One reduction over random axes of a random shape.
struct reduction_case {
  explicit reduction_case(generator& random);

  /// The indices, in row-major order, of the elements that make up the output at `index`.
  [[nodiscard]] std::vector<gd::dims> members(const gd::dims& index) const;

  template <class T>
  [[nodiscard]] std::vector<real> elements(const gd::view<T>& x, const gd::dims& index) const {
    std::vector<real> result;
    for (const gd::dims& i : members(index)) result.push_back(value(at(x, i)));
    return result;
  }

  gd::dims shape;
  gd::dims axes;
  /// With the reduced axes dropped or kept, at random.
  gd::dims out_shape;
  std::vector<bool> reduced;
};

}  // namespace test
