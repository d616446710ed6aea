#pragma once

#include <guardiv/array/view.hpp>

#include <utility>

// Other libraries' containers, recognised by their members with no include. Their strides are
// measured from the addresses of their own elements, since what they report is not always right.

namespace guardiv::detail {

/// `mdspan` under any of its names.
template <class X>
concept strided_mdspan = requires(const X& x) {
  requires X::is_always_strided();
  requires std::same_as<typename X::reference, typename X::element_type&>;
  x.data_handle();
};

template <class X>
concept xtensor_container = requires(X& x) {
  requires std::is_pointer_v<decltype(x.data())>;
  x.data_offset();
  x.dimension();
  x.strides();
};

/// Armadillo's matrices and cubes, and others that are spelled as they or Eigen's are.
template <class X>
concept indexed_matrix = requires(X& x) {
  &x(0, 0);
  requires(
      requires { +x.n_rows + x.n_cols; } || requires { +x.rows() + x.cols(); });
};

template <class X>
concept indexed_cube = requires(X& x) {
  &x(0, 0, 0);
  +x.n_rows + x.n_cols + x.n_slices;
};

/// Armadillo's `Col` and `Row`, which have one axis.
template <class X>
concept indexed_vector = requires {
  requires X::is_col || X::is_row;
};

/// Has a member that usually gives a shape.
template <class X>
concept shaped = requires(X& x) {
  requires(
      requires { x.shape(); } || requires { x.extents(); } || requires { x.extent(0); } ||
      requires { x.dimensions(); } || requires { x.dims(); } || requires { x.sizes(); } ||
      requires { x.rows(); } || requires { x.nrows(); } || requires { x.size1(); } ||
      requires { x.height(); } || requires { x.shape; } || requires { x.rows; } ||
      requires { x.n_rows; } || requires { x.height; });
};

template <class Accessor, template <class...> class Span, class T, class Extents, class Layout>
constexpr bool is_default_accessor(const Span<T, Extents, Layout>* /*span*/) {
  return std::same_as<Accessor, typename Span<T, Extents, Layout>::accessor_type>;
}

template <class Accessor>
constexpr bool is_default_accessor(const void* /*span*/) {
  return false;
}

inline namespace GUARDIV_ABI {

/// Moves to the next index of `shape` in row-major order, if there is one.
inline bool next_index(dims& index, const dims& shape) {
  for (int axis = shape.size() - 1; axis >= 0; index[axis--] = 0) {
    if (++index[axis] < shape[axis]) return true;
  }
  return false;
}

/// The view whose element at each index is at `address(index)`. Strides come from the neighbours of
/// the first element, and are checked at the last, or at all if `check_all`.
template <class T, class Address>
view<T> view_by_addresses(const dims& shape, const Address& address, bool check_all = false) {
  const layout packed = row_major("view_of", shape, sizeof(T));
  if (element_count(shape) == 0) return view_access::make<T>(nullptr, packed);
  dims index = shape;
  for (int i = 0; i < shape.size(); ++i) index[i] = 0;
  T* const origin = const_cast<T*>(address(index));
  const auto distance = [&] {
    return reinterpret_cast<std::intptr_t>(address(index)) -
           reinterpret_cast<std::intptr_t>(origin);
  };
  dims strides = packed.strides;
  for (int i = 0; i < shape.size(); index[i++] = 0) {
    if (++index[i] < shape[i]) strides[i] = distance() / std::int64_t{sizeof(T)};
  }
  for (int i = 0; !check_all && i < shape.size(); ++i) index[i] = shape[i] - 1;
  do {
    std::int64_t offset = 0;
    for (int i = 0; i < shape.size(); ++i) offset += index[i] * strides[i];
    if (distance() != offset * std::int64_t{sizeof(T)}) {
      fail<shape_error>("view_of", "the elements of this container, of shape ", shape,
                        ", do not lie at even strides, so pass a copy");
    }
  } while (check_all && next_index(index, shape));
  return view<T>(origin, shape, strides);
}

template <strided_mdspan X, std::size_t... Axis>
auto mdspan_view(const X& x, std::index_sequence<Axis...> /*axes*/) {
  const auto address = [&]([[maybe_unused]] const dims& i) {
    const auto offset = x.mapping()(static_cast<typename X::index_type>(i[Axis])...);
    return &x.accessor().access(x.data_handle(), static_cast<std::size_t>(offset));
  };
  // An accessor of the user's own may put each element anywhere.
  const bool plain = is_default_accessor<typename X::accessor_type>(&x);
  return view_by_addresses<typename X::element_type>({x.extent(Axis)...}, address, !plain);
}

template <xtensor_container X>
auto xtensor_view(X& x) {
  dims shape;
  for (std::size_t i = 0; i < x.dimension(); ++i) shape.push_back(to_count(x.shape()[i]));
  return view_by_addresses<std::remove_pointer_t<decltype(x.data())>>(
      shape, [&](const dims& index) {
        // A stepper is how xtensor itself evaluates. Its `element` misreads views with a new axis.
        auto stepper = x.stepper_begin(x.shape());
        for (int axis = 0; axis < index.size(); ++axis) {
          if (index[axis] != 0)
            stepper.step(static_cast<std::size_t>(axis), static_cast<std::size_t>(index[axis]));
        }
        return &*stepper;
      });
}

template <class X>
requires indexed_matrix<X> || indexed_cube<X>
auto indexed_view(X& x) {
  const auto at = [&]<class Index>(const dims& i, Index /*type*/) {
    if constexpr (indexed_cube<X>) {
      return &x(static_cast<Index>(i[0]), static_cast<Index>(i[1]), static_cast<Index>(i[2]));
    } else {
      return &x(static_cast<Index>(i[0]), static_cast<Index>(i[1]));
    }
  };
  const auto with_extents = [&](auto rows, auto... others) {
    using T = std::remove_pointer_t<decltype(at({}, rows))>;
    return view_by_addresses<T>({rows, others...}, [&](const dims& i) { return at(i, rows); });
  };
  if constexpr (indexed_cube<X>) {
    return with_extents(x.n_rows, x.n_cols, x.n_slices);
  } else if constexpr (requires { +x.n_rows; }) {
    return with_extents(x.n_rows, x.n_cols);
  } else {
    return with_extents(x.rows(), x.cols());
  }
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv::detail
