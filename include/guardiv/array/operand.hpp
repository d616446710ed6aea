#pragma once

#include <guardiv/array/view_of.hpp>

// Whatever a caller passes, as plain numbers in strided memory.

namespace guardiv::detail::inline GUARDIV_ABI {

/// An array, or a lone value that broadcasts to any shape.
template <class X>
concept array_or_item = array_like<X> || item<std::remove_cvref_t<X>>;

template <class X>
struct item_type {
  using type = std::remove_cvref_t<X>;
};

template <array_like X>
struct item_type<X> {
  using type = std::remove_cv_t<stored_t<X>>;
};

template <class X>
using item_t = typename item_type<X>::type;

/// What is no number passes for a float, so that `require_numbers` gives the only error.
template <class X>
using number_t = std::conditional_t<item<item_t<X>>, scalar_t<item_t<X>>, float>;

// The deduced return types make these checks come before any other error.
template <class X>
constexpr auto require_numbers() {
  static_assert(
      item<item_t<X>>,
      "guardiv: an array's elements must be floating or integer numbers, or vectors of them.");
}

template <array_like Out>
constexpr auto require_writable() {
  require_numbers<Out>();
  static_assert(!std::is_const_v<stored_t<Out>>,
                "guardiv: out must be writable, but its elements are const.");
}

/// An argument as numbers of type `T`. One that is `Lone` is a single number in every call.
template <element T, bool Lone = false>
struct operand : strided {
  using number = T;

  operand(const void* first, const layout& where) : strided(where, first, sizeof(T)) {}

  /// Whether it is a number or a small vector that the caller gave, and no array.
  bool by_value = Lone;
};

template <class X>
constexpr auto checked_element() {
  require_numbers<X>();
  return canonical_t<number_t<X>>{};
}

/// The library's own type for the numbers of an argument.
template <class X>
using element_t = decltype(checked_element<X>());

/// If `component_axis`, the operand gains a last axis: its vectors' components, or else extent 1.
template <class X, element T = element_t<const X>>
auto operand_of(const X& x, bool component_axis = components_of<item_t<const X>> != 0) {
  auto result = [&] {
    if constexpr (array_like<const X>) {
      const auto& v = borrow_view(x);
      return operand<T>(v.data(), view_access::layout_of(v));
    } else {
      return operand<T, element<X>>(&x, {});
    }
  }();
  result.by_value = !array_like<const X>;
  if (component_axis) {
    constexpr int components = greater(components_of<item_t<const X>>, 1);
    for (int i = 0; i < result.strides.size(); ++i) result.strides[i] *= components;
    result.shape.push_back(components);
    result.strides.push_back(1);
  }
  return result;
}

/// The same with no type, and with no copy where the argument has one.
template <bool ComponentAxis, class X>
GUARDIV_HOST_INLINE decltype(auto) numbers_of(const X& x) {
  if constexpr (!ComponentAxis && requires { view_access::layout_of(x); }) {
    return view_access::layout_of(x);
  } else if constexpr (!ComponentAxis && element<X>) {
    strided number;
    number.data = as_bytes(&x), number.element_size = sizeof(X);
    return number;
  } else if constexpr (!ComponentAxis && shapeless_range<const X>) {
    const auto range = bounds_of(x);
    strided row;
    row.shape.push_back(to_count(range.size)), row.strides.push_back(1);
    row.data = as_bytes(range.data), row.element_size = sizeof(*range.data);
    return row;
  } else {
    using T = std::conditional_t<std::same_as<item_t<const X>, bool>, std::uint8_t,
                                 canonical_t<number_t<const X>>>;
    return strided(operand_of<X, T>(x, ComponentAxis));
  }
}

template <class X, class Out>
constexpr void require_like_items() {
  require_numbers<X>();
  require_writable<Out>();
  static_assert(components_of<item_t<X>> == components_of<item_t<Out>>,
                "guardiv: out must hold vectors of the operands' length, or numbers if they do.");
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
