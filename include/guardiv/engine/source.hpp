#pragma once

#include <guardiv/array/formula.hpp>
#include <guardiv/engine/feed.hpp>
#include <guardiv/engine/tuning.hpp>
#include <guardiv/kernel/formula.hpp>

// Whatever a reduction is given to read, as one `strided`.

namespace guardiv::detail::inline GUARDIV_ABI {

/// An array. `C` is what a formula is computed in. If `Vectors`, it goes with an array of small
/// vectors, and so gains their last axis.
template <class X, class C, bool Vectors = false>
struct source : operand<element_t<const X>> {
  source(const char* /*function*/, const X& x)
      : source::operand(operand_of(x, Vectors || components_of<item_t<const X>> != 0)) {}
};

struct no_mask {};

template <class C, bool Vectors>
struct source<no_mask, C, Vectors> {
  source(const char* /*function*/, no_mask /*x*/) {}
};

template <class X>
concept bool_array = array_like<const X> && std::same_as < item_t<const X>,
bool > ;

template <bool_array X, class C, bool Vectors>
struct source<X, C, Vectors> : operand<std::uint8_t> {
  source(const char* /*function*/, const X& x) : operand(operand_of<X, std::uint8_t>(x, Vectors)) {}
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

/// The map that makes a formula in `C`. A condition keeps its own compute type.
template <class X, class C>
using maker_t = formula_map<X, std::conditional_t<condition<X>, typename X::compute, C>>;

/// A formula or a condition. It refers to that and to itself, and so stays where it is made.
template <bool IsCondition, class Node, class... Views, class C, bool Vectors>
struct source<expression<IsCondition, Node, Views...>, C, Vectors>
    : operand<std::conditional_t<IsCondition, std::uint8_t, C>> {
  using X = expression<IsCondition, Node, Views...>;
  using M = maker_t<X, C>;
  static constexpr int count = sizeof...(Views);
  static_assert(
      count <= most_formula_arrays,
      "guardiv: a formula in a reduction has at most 16 arrays, so evaluate a part of it first.");

  source(const char* function, const X& x)
      : source::operand(x.arrays[0].data, {}), map_{x.node.template bind<typename M::compute>()} {
    dims shape = shape_of(function, x);
    const strided* arrays = x.arrays;
    if constexpr (Vectors) {
      shape.push_back(1);
      for (int k = 0; k < count; ++k) {
        const strided& given = x.arrays[k];
        with_components_[k] = {with_axis(given, given.shape.size(), 1, 1), given.data,
                               given.element_size};
      }
      arrays = with_components_;
    }
    int k = 0;
    ((feeds_[k] = input_as<typename Views::value_type, typename Views::value_type>(arrays[k]), ++k),
     ...);
    how_ = {kernel_for<map_kernel<M>>(), &map_, feeds_, count, this->element_size};
    static_cast<layout&>(*this) = leading_layout(function, shape, arrays, count, *this);
    this->made = &how_;
  }

  source(const source&) = delete;
  source& operator=(const source&) = delete;
  ~source() = default;

 private:
  M map_;
  std::conditional_t<Vectors, strided[count], no_mask> with_components_;
  feed feeds_[count];
  derivation how_;
};

/// The floating type that an argument asks a formula to be computed in.
template <class Arg>
auto asked_type() {
  if constexpr (array_like<Arg>) {
    return std::conditional_t<floating<number_t<Arg>>, compute_t<number_t<Arg>>, float>{};
  } else if constexpr (accumulation_policy<Arg> &&
                       !std::same_as<std::remove_cvref_t<Arg>, exact_policy>) {
    return typename std::remove_cvref_t<Arg>::type{};
  } else {
    return float{};
  }
}

/// The numbers that a call with these further arguments reads of `X`. A floating `out` and
/// `accumulate_in` count in the compute type of a formula.
template <class X, class... Args>
using input_t =
    std::conditional_t<formula<X>, compute_t<element_t<const X>, decltype(asked_type<Args>())...>,
                       element_t<const X>>;

/// Whether `test` holds for an array, or for one of a formula's. Null has none.
template <class Test>
bool any_array_of(const strided* x, const Test& test) {
  if (x == nullptr || x->made == nullptr) return x != nullptr && test(*x);
  bool found = false;
  for (int k = 0; k < x->made->count; ++k) found = found || test(*x->made->leaves[k].array);
  return found;
}

template <class... Ps>
const auto& mask_among(const Ps&... policies) {
  static constexpr mask_policy<no_mask> none{};
  return refer_to<kind::mask>(none, policies...).mask;
}

template <class... Ps>
using mask_t = std::remove_cvref_t<decltype(mask_among(std::declval<const Ps&>()...))>;

}  // namespace guardiv::detail::inline GUARDIV_ABI
