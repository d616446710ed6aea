#pragma once

#include <guardiv/array/layout.hpp>

namespace guardiv {

template <class T>
class view;

namespace detail {

struct view_access {
  /// A view of a layout that is known to be valid.
  template <class T>
  GUARDIV_HOST_INLINE static view<T> make(T* data, const layout& l) {
    return view<T>(l, data);
  }

  /// Of a view or a tensor.
  template <class X>
  GUARDIV_HOST_INLINE static auto layout_of(const X& x) -> decltype((x.array_)) {
    return x.array_;
  }
};

}  // namespace detail

/// Strided memory that belongs to someone else. `T` is const in a read-only view.
template <class T>
class view {
  static constexpr auto element_size = static_cast<std::int64_t>(sizeof(T));

 public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;

  /// Row-major.
  GUARDIV_HOST_INLINE view(T* data, const dims& shape)
      : array_(detail::row_major("view", shape, element_size), data, element_size) {
    check_rank();
  }

  /// Strides count elements, and may be negative or zero.
  GUARDIV_HOST_INLINE view(T* data, const dims& shape, const dims& strides)
      : array_({shape, strides}, data, element_size) {
    detail::check_layout("view", array_, element_size);
    check_rank();
  }

  GUARDIV_HOST_INLINE view(const view&) = default;
  GUARDIV_HOST_INLINE view& operator=(const view&) = default;
  ~view() = default;

  template <class U>
  requires std::same_as<const U, T> GUARDIV_HOST_INLINE view(const view<U>& other)
      : view(detail::view_access::layout_of(other), other.data()) {}

  [[nodiscard]] GUARDIV_HOST_INLINE T* data() const { return reinterpret_cast<T*>(array_.data); }
  [[nodiscard]] GUARDIV_HOST_INLINE const dims& shape() const { return array_.shape; }
  [[nodiscard]] GUARDIV_HOST_INLINE const dims& strides() const { return array_.strides; }
  [[nodiscard]] GUARDIV_HOST_INLINE int rank() const { return shape().size(); }
  [[nodiscard]] GUARDIV_HOST_INLINE std::int64_t size() const {
    return detail::element_count(shape());
  }

  /// Throws `std::out_of_range` for an index outside the shape.
  template <detail::integer... Is>
  GUARDIV_HOST_INLINE T& operator()(Is... index) const {
    return data()[detail::offset_of(array_, dims(index...))];
  }

  /// Axis i of the result is axis `order[i]` of this view.
  [[nodiscard]] GUARDIV_HOST_INLINE view transpose(const dims& order) const {
    return view(detail::permute(array_, order), data());
  }

  /// Reverses the axes.
  [[nodiscard]] GUARDIV_HOST_INLINE view transpose() const {
    dims order;
    for (int axis = rank() - 1; axis >= 0; --axis) order.push_back(axis);
    return transpose(order);
  }

  /// Swaps two axes.
  [[nodiscard]] GUARDIV_HOST_INLINE view transpose(std::integral auto first,
                                                   std::integral auto second) const {
    const int a = detail::resolve_axis("transpose", detail::to_count(first), rank(), shape());
    const int b = detail::resolve_axis("transpose", detail::to_count(second), rank(), shape());
    dims order;
    for (int axis = 0; axis < rank(); ++axis) {
      order.push_back(axis == a || axis == b ? a + b - axis : axis);
    }
    return transpose(order);
  }

  /// Positions start, start + step, ... before stop. `slice(axis, n - 1, -1, -1)` reverses an axis.
  template <detail::integer Step = int>
  [[nodiscard]] GUARDIV_HOST_INLINE view slice(std::integral auto axis, std::integral auto start,
                                               std::integral auto stop, Step step = 1) const {
    const dims given(axis, start, stop, step);
    view result = *this;
    result.array_.data +=
        element_size * detail::slice(result.array_, given[0], given[1], given[2], given[3]);
    return result;
  }

  /// Throws `shape_error` if the strides would need a copy.
  [[nodiscard]] GUARDIV_HOST_INLINE view reshape(const dims& shape) const {
    return checked(detail::reshape(array_, shape, element_size));
  }

  /// Adds an axis of extent 1, which is `axis` of the result.
  [[nodiscard]] GUARDIV_HOST_INLINE view unsqueeze(std::integral auto axis) const {
    const int at = detail::resolve_axis("unsqueeze", detail::to_count(axis), rank() + 1, shape());
    return checked(detail::with_axis(array_, at, 1, 0));
  }

  [[nodiscard]] GUARDIV_HOST_INLINE view broadcast_to(const dims& shape) const {
    detail::check_shape("broadcast_to", shape, element_size);
    return checked(detail::broadcast("broadcast_to", array_, shape));
  }

 private:
  friend detail::view_access;

  GUARDIV_HOST_INLINE view(const detail::layout& l, T* data) : array_(l, data, element_size) {}

  GUARDIV_HOST_INLINE void check_rank() const {
    if (rank() > max_rank) {
      detail::fail<shape_error>("view", "shape ", shape(), " has more than 16 axes");
    }
  }

  [[nodiscard]] GUARDIV_HOST_INLINE view checked(const detail::layout& l) const {
    view result(l, data());
    result.check_rank();
    return result;
  }

  detail::strided array_;
};

}  // namespace guardiv
