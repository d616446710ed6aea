#pragma once

#include <guardiv/array/loop_nest.hpp>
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

template <class X>
using number_t = scalar_t<item_t<X>>;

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

/// Inputs lose their const here, and only outputs are ever written.
GUARDIV_HOST_INLINE std::byte* as_bytes(const void* data) {
  return static_cast<std::byte*>(const_cast<void*>(data));
}

/// An array of numbers of type `T`. It refers to its own layout, so it stays where it was made.
template <class T>
class argument {
 public:
  using type = T;

  /// If `component_axis`, the array gains a last axis: its vectors' components, or else extent 1.
  template <class X>
  explicit argument(const X& x, bool component_axis = components_of<item_t<const X>> != 0) {
    constexpr int components = components_of<item_t<const X>>;
    if constexpr (array_like<const X>) {
      const auto& v = borrow_view(x);
      where_ = view_access::layout_of(v);
      data_ = v.data();
    } else {
      data_ = &x;
    }
    if (!component_axis) return;
    for (int i = 0; i < where_.strides.size(); ++i) where_.strides[i] *= greater(components, 1);
    where_.shape.push_back(greater(components, 1));
    where_.strides.push_back(1);
  }

  [[nodiscard]] const layout& where() const { return where_; }
  [[nodiscard]] const dims& shape() const { return where_.shape; }
  [[nodiscard]] strided array() const { return {as_bytes(data_), &where_, sizeof(T)}; }

 private:
  const void* data_;
  layout where_;
};

template <class X>
struct canonical_or_bool : std::type_identity<X> {};
template <element X>
struct canonical_or_bool<X> : std::type_identity<canonical_t<X>> {};

template <class X>
using argument_for = argument<typename canonical_or_bool<number_t<X>>::type>;

/// A tensor of items for a result whose numbers have this shape.
template <class Item>
tensor<Item> make_result(const char* function, const dims& shape) {
  dims outer;
  for (int i = 0; i < shape.size() - (components_of<Item> != 0 ? 1 : 0); ++i)
    outer.push_back(shape[i]);
  return tensor<Item>(for_overwrite{function}, outer);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
