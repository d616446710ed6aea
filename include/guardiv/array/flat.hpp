#pragma once

#include <guardiv/array/operand.hpp>

// Arrays that are one contiguous row, recognised in a few instructions so that a small call can
// skip the planner.

namespace guardiv::detail::inline GUARDIV_ABI {

template <class X>
concept has_dims = std::same_as<std::remove_const_t<X>, view<stored_t<X>>> ||
    std::same_as<std::remove_const_t<X>, tensor<item_t<X>>>;

/// A view, tensor or contiguous range of `Item`.
template <class X, class Item>
concept flattenable = array_like<X> && std::same_as<item_t<X>, Item> &&
    (has_dims<X> || plain_range<X>);

template <class X>
GUARDIV_HOST_INLINE std::byte* flat_data(X& x) {
  if constexpr (has_dims<X>) {
    return as_bytes(x.data());
  } else {
    return as_bytes(bounds_of(x).data);
  }
}

/// The number of items if they follow each other in row-major order, and else -1.
template <class X>
GUARDIV_HOST_INLINE std::int64_t flat_size(X& x) {
  if constexpr (has_dims<X>) {
    std::int64_t count = 1;
    for (int i = x.rank() - 1; i >= 0; count *= x.shape()[i--]) {
      if constexpr (requires { x.strides(); }) {
        if (x.strides()[i] != count) return -1;
      }
    }
    return count;
  } else {
    return static_cast<std::int64_t>(bounds_of(x).size);
  }
}

/// Whether `x` is flat and shaped as `out`, which has `size` items, and either is the same memory
/// or lies apart from it.
template <class X, class Out>
GUARDIV_HOST_INLINE bool pairs_with(X& x, Out& out, std::int64_t size) {
  const std::intptr_t gap = reinterpret_cast<std::intptr_t>(flat_data(x)) -
                            reinterpret_cast<std::intptr_t>(flat_data(out));
  const std::int64_t bytes = size * std::int64_t{sizeof(item_t<X>)};
  if (flat_size(x) != size || (gap != 0 && gap < bytes && gap > -bytes)) return false;
  if constexpr (has_dims<X> && has_dims<Out>) return x.shape() == out.shape();
  if constexpr (has_dims<X>) return x.rank() == 1;
  if constexpr (has_dims<Out>) return out.rank() == 1;
  return true;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
