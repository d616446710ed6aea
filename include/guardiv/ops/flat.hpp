#pragma once

#include <guardiv/kernel/tile.hpp>
#include <guardiv/ops/argument.hpp>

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

class flat_array {
 public:
  template <class X>
  GUARDIV_HOST_INLINE explicit flat_array(X& x) {
    if constexpr (has_dims<X>) {
      shape_ = &x.shape();
      std::int64_t count = 1;
      for (int i = shape_->size() - 1; i >= 0; count *= (*shape_)[i--]) {
        if constexpr (requires { x.strides(); })
          contiguous_ = contiguous_ && x.strides()[i] == count;
      }
      set(x.data(), count);
    } else {
      const auto range = bounds_of(x);
      set(range.data, static_cast<std::int64_t>(range.size));
    }
  }

  [[nodiscard]] GUARDIV_HOST_INLINE bool contiguous() const { return contiguous_; }
  [[nodiscard]] GUARDIV_HOST_INLINE std::int64_t bytes() const { return bytes_; }
  [[nodiscard]] GUARDIV_HOST_INLINE plane row() const { return {data_, 0, 0}; }

  /// Whether both are contiguous and of one shape, and either the same memory or apart.
  [[nodiscard]] GUARDIV_HOST_INLINE bool pairs_with(const flat_array& out) const {
    const std::intptr_t gap =
        reinterpret_cast<std::intptr_t>(data_) - reinterpret_cast<std::intptr_t>(out.data_);
    return contiguous_ && out.contiguous_ && bytes_ == out.bytes_ &&
           (gap == 0 || gap >= bytes_ || gap <= -bytes_) &&
           (shape_ != nullptr && out.shape_ != nullptr ? *shape_ == *out.shape_
                                                       : rank() == out.rank());
  }

 private:
  template <class T>
  GUARDIV_HOST_INLINE void set(const T* data, std::int64_t count) {
    data_ = as_bytes(data);
    bytes_ = count * std::int64_t{sizeof(T)};
  }

  [[nodiscard]] GUARDIV_HOST_INLINE int rank() const {
    return shape_ == nullptr ? 1 : shape_->size();
  }

  std::byte* data_ = nullptr;
  std::int64_t bytes_ = 0;
  const dims* shape_ = nullptr;
  bool contiguous_ = true;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
