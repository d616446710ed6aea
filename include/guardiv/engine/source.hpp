#pragma once

#include <guardiv/array/formula.hpp>
#include <guardiv/engine/feed.hpp>
#include <guardiv/engine/tuning.hpp>
#include <guardiv/kernel/formula.hpp>

// Whatever a reduction is given to read, as one `strided`.

namespace guardiv::detail::inline GUARDIV_ABI {

/// An array, or no mask at all.
template <class X>
struct source : operand<element_t<const X>> {
  source(const char* /*function*/, const X& x,
         bool component_axis = components_of<item_t<const X>> != 0)
      : source::operand(operand_of(x, component_axis)) {}
};

struct no_mask {};

template <>
struct source<no_mask> {
  source(const char* /*function*/, no_mask /*x*/, bool /*component_axis*/) {}
};

template <class X>
requires array_like<const X> && std::same_as < item_t<const X>,
bool > struct source<X> : operand<std::uint8_t> {
  source(const char* /*function*/, const X& x, bool component_axis = false)
      : operand(operand_of<X, std::uint8_t>(x, component_axis)) {}
};

/// The layout that the loops over a formula follow: that of its first array with the whole shape,
/// or else row-major.
GUARDIV_NOINLINE inline layout leading_layout(const char* function, const dims& shape,
                                              const strided* arrays, int count, strided& x) {
  for (int k = 0; k < count; ++k) {
    if (!(arrays[k].shape == shape)) continue;
    x.element_size = arrays[k].element_size;
    return arrays[k];
  }
  return row_major(function, shape, x.element_size);
}

/// A formula or a condition. It refers to itself, and so stays where it is made.
template <bool IsCondition, class Node, class... Views>
struct source<expression<IsCondition, Node, Views...>>
    : operand<nth<0, typename formula_map<expression<IsCondition, Node, Views...>>::outputs>> {
  using X = expression<IsCondition, Node, Views...>;
  using M = formula_map<X>;
  static constexpr int count = sizeof...(Views);
  static_assert(
      count <= most_formula_arrays,
      "guardiv: a formula in a reduction has at most 16 arrays, so evaluate a part of it first.");

  source(const char* function, const X& x, bool component_axis = false)
      : source::operand(x.arrays[0].data, {}), map_{x.node.template bind<typename M::compute>()} {
    dims shape = shape_of(function, x);
    if (component_axis) shape.push_back(1);
    for (int k = 0; k < count; ++k) {
      arrays_[k] = x.arrays[k];
      if (component_axis)
        static_cast<layout&>(arrays_[k]) = with_axis(x.arrays[k], x.arrays[k].shape.size(), 1, 1);
    }
    int k = 0;
    ((feeds_[k] = input_as<typename Views::value_type, typename Views::value_type>(arrays_[k]),
      ++k),
     ...);
    how_ = {kernel_for<map_kernel<M>>(), &map_, feeds_, count, this->element_size};
    static_cast<layout&>(*this) = leading_layout(function, shape, arrays_, count, *this);
    this->made = &how_;
  }

  source(const source&) = delete;
  source& operator=(const source&) = delete;
  ~source() = default;

 private:
  M map_;
  strided arrays_[count];
  feed feeds_[count];
  derivation how_;
};

/// Whether `test` holds for an array, or for one of a formula's. Null has none.
template <class Test>
bool any_array_of(const strided* x, const Test& test) {
  if (x == nullptr || x->made == nullptr) return x != nullptr && test(*x);
  bool found = false;
  for (int k = 0; k < x->made->count; ++k) found = found || test(*x->made->leaves[k].array);
  return found;
}

inline no_mask mask_among() { return {}; }

template <class First, class... Rest>
decltype(auto) mask_among(const First& first, const Rest&... rest) {
  if constexpr (policy_of<First, kind::mask>) {
    return (first.mask);
  } else {
    return mask_among(rest...);
  }
}

template <class... Ps>
using mask_t = std::remove_cvref_t<decltype(mask_among(std::declval<const Ps&>()...))>;

}  // namespace guardiv::detail::inline GUARDIV_ABI
