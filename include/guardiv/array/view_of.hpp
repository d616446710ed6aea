#pragma once

#include <guardiv/array/foreign.hpp>
#include <guardiv/array/tensor.hpp>

#include <span>

namespace guardiv {

/// Admits another library's container as an array. Specialise it with a static member
/// `view(container)` that returns a `gd::view` of its memory.
template <class Container>
struct array_adapter {};

namespace detail {

template <class X>
concept adapted_array = requires(X& x) {
  array_adapter<std::remove_cv_t<X>>::view(x);
};

template <class X>
concept contiguous_array = requires(X& x) {
  std::span(x);
};

/// Recognised only to say which header it needs.
template <class X>
concept eigen_object = requires {
  X::RowsAtCompileTime;
};

}  // namespace detail

template <class T>
struct array_adapter<view<T>> {
  GUARDIV_HOST_INLINE static const guardiv::view<T>& view(const guardiv::view<T>& v) { return v; }
};

template <class T>
struct array_adapter<tensor<T>> {
  GUARDIV_HOST_INLINE static auto view(auto& t) { return t.view(); }
};

/// The `std::span` of libc++ 14 does not take it.
template <class T>
struct array_adapter<std::initializer_list<T>> {
  GUARDIV_HOST_INLINE static auto view(std::initializer_list<T> list) {
    return detail::view_access::make(list.begin(), {{list.size()}, {1}});
  }
};

template <detail::strided_mdspan X>
struct array_adapter<X> {
  GUARDIV_HOST_INLINE static auto view(const X& x) {
    return detail::mdspan_view(x, std::make_index_sequence<X::rank()>{});
  }
};

template <detail::xtensor_container X>
struct array_adapter<X> {
  GUARDIV_HOST_INLINE static auto view(auto& x) { return detail::xtensor_view(x); }
};

/// Whatever guardiv takes as an array argument.
template <class X>
concept array_like = detail::adapted_array<std::remove_reference_t<X>> ||
    detail::contiguous_array<std::remove_reference_t<X>> ||
    detail::eigen_object<std::remove_reference_t<X>>;

namespace detail {

/// A contiguous range with no more shape than its length.
template <class X>
concept plain_range = contiguous_array<X> && !adapted_array<X> && (!shaped<X> || indexed_vector<X>);

template <class X>
concept shapeless_range = plain_range<X> && !shaped<X> && !eigen_object<X>;

/// The first element of a contiguous range, and how many there are.
template <class T>
struct range_bounds {
  T* data;
  std::size_t size;
};

// The members of `std::span` are inline functions, which files with different flags would share.
template <contiguous_array X>
GUARDIV_HOST_INLINE auto bounds_of(X& x) {
  using bounds = range_bounds<typename decltype(std::span(x))::element_type>;
  if constexpr (std::is_array_v<X>) {
    return bounds{x, std::extent_v<X>};
  } else if constexpr (requires { bounds{x.data(), x.size()}; }) {
    return bounds{x.data(), x.size()};
  } else if constexpr (requires { bounds{x.begin(), x.size()}; }) {
    return bounds{x.begin(), x.size()};
  } else {
    return bounds{std::span(x).data(), std::span(x).size()};
  }
}

/// `view_of`, without copying what already is a view.
template <array_like X>
GUARDIV_HOST_INLINE decltype(auto) borrow_view(X& x) {
  if constexpr (adapted_array<X>) {
    return array_adapter<std::remove_cv_t<X>>::view(x);
  } else if constexpr (eigen_object<X>) {
    static_assert(!eigen_object<X>,
                  "guardiv: include <guardiv/interop/eigen.hpp> to pass Eigen's types.");
    return view<float>(nullptr, {0});
  } else if constexpr (!plain_range<X> && (indexed_matrix<X> || indexed_cube<X>)) {
    return indexed_view(x);
  } else {
    if constexpr (requires { dims(x.shape()); }) {
      if (const dims shape(x.shape()); shape.size() != 1) {
        fail<shape_error>(
            "view_of", "this container has shape ", shape,
            " in an unknown order, so pass a gd::view or specialise gd::array_adapter");
      }
    } else {
      static_assert(
          plain_range<X>,
          "guardiv: this container has a shape in an unknown order, so pass a gd::view or "
          "specialise gd::array_adapter.");
    }
    const auto range = bounds_of(x);
    return view_access::make(range.data, {{range.size}, {1}});
  }
}

/// The elements of an array, const if they cannot be written.
template <array_like X>
using stored_t =
    typename std::remove_cvref_t<decltype(borrow_view(std::declval<X&>()))>::element_type;

/// A temporary whose elements end with it. A container that owns its elements hands its const on to
/// them; so do the views of Eigen and xtensor, but those name another type as their plain one.
template <class X>
concept owning_temporary =
    !std::is_reference_v<X> &&
    ((contiguous_array<X> && !adapted_array<X> && std::is_const_v<stored_t<const X>> &&
      !std::is_const_v<stored_t<std::remove_const_t<X>>>) ||
     std::same_as<std::remove_const_t<X>, tensor<std::remove_const_t<stored_t<X>>>> ||
     std::same_as<std::remove_const_t<X>, typename X::PlainObject> ||
     std::same_as<std::remove_const_t<X>, typename X::temporary_type> ||
     requires(std::remove_const_t<X> & x) { x.resize(x.dimensions()); });

}  // namespace detail

/// A view of an array's own memory. Nothing is copied.
template <array_like X>
[[nodiscard]] GUARDIV_HOST_INLINE view<detail::stored_t<X>> view_of(X&& x) {
  static_assert(!detail::owning_temporary<X>,
                "guardiv: a view would outlive this temporary, so give that a name first.");
  return detail::borrow_view(x);
}

}  // namespace guardiv
