#pragma once

#include <guardiv/array/buffer.hpp>
#include <guardiv/array/view.hpp>

#include <cstring>

namespace guardiv {
namespace detail {

/// Asks for a tensor that its maker will fill.
struct for_overwrite {
  const char* function;
};

}  // namespace detail

/// Owns row-major elements, aligned to 64 bytes.
template <class T>
requires std::is_trivially_copyable_v<T>
class tensor {
  static constexpr auto element_size = static_cast<std::int64_t>(sizeof(T));

 public:
  using value_type = T;

  /// Shape (0), as after a move.
  GUARDIV_HOST_INLINE tensor() = default;

  /// Zeros.
  GUARDIV_HOST_INLINE explicit tensor(const dims& shape)
      : tensor(detail::for_overwrite{"tensor"}, shape) {
    std::memset(memory_.get(), 0, bytes());
  }

  // Without this, `tensor<T>({5})` would be ambiguous with a move.
  template <detail::integer I>
  GUARDIV_HOST_INLINE explicit tensor(const I (&extent)[1]) : tensor(dims(extent[0])) {}

  GUARDIV_HOST_INLINE tensor(detail::for_overwrite maker, const dims& shape)
      : array_(detail::row_major(maker.function, shape, element_size), nullptr, element_size),
        memory_(size() * element_size) {
    array_.data = memory_.get();
  }

  GUARDIV_HOST_INLINE tensor(const tensor& other)
      : tensor(detail::for_overwrite{"tensor"}, other.shape()) {
    if (size() > 0) std::memcpy(memory_.get(), other.memory_.get(), bytes());
  }

  GUARDIV_HOST_INLINE tensor(tensor&& other) noexcept
      : array_(other.array_), memory_(static_cast<detail::buffer&&>(other.memory_)) {
    other.array_ = nothing();
  }

  GUARDIV_HOST_INLINE tensor& operator=(tensor other) noexcept {
    array_ = other.array_;
    memory_ = static_cast<detail::buffer&&>(other.memory_);
    return *this;
  }

  GUARDIV_HOST_INLINE ~tensor() = default;

  [[nodiscard]] GUARDIV_HOST_INLINE T* data() { return memory_.get<T>(); }
  [[nodiscard]] GUARDIV_HOST_INLINE const T* data() const { return memory_.get<T>(); }
  [[nodiscard]] GUARDIV_HOST_INLINE const dims& shape() const { return array_.shape; }
  [[nodiscard]] GUARDIV_HOST_INLINE int rank() const { return shape().size(); }
  [[nodiscard]] GUARDIV_HOST_INLINE std::int64_t size() const {
    return detail::element_count(shape());
  }
  [[nodiscard]] GUARDIV_HOST_INLINE T* begin() { return data(); }
  [[nodiscard]] GUARDIV_HOST_INLINE T* end() { return data() + size(); }
  [[nodiscard]] GUARDIV_HOST_INLINE const T* begin() const { return data(); }
  [[nodiscard]] GUARDIV_HOST_INLINE const T* end() const { return data() + size(); }

  /// Throws `std::out_of_range` for an index outside the shape.
  template <detail::integer... Is>
  GUARDIV_HOST_INLINE T& operator()(Is... index) {
    return data()[detail::offset_of(array_, dims(index...))];
  }
  template <detail::integer... Is>
  GUARDIV_HOST_INLINE const T& operator()(Is... index) const {
    return data()[detail::offset_of(array_, dims(index...))];
  }

  [[nodiscard]] GUARDIV_HOST_INLINE guardiv::view<T> view() & {
    return detail::view_access::make(data(), array_);
  }
  [[nodiscard]] GUARDIV_HOST_INLINE guardiv::view<const T> view() const& {
    return detail::view_access::make(data(), array_);
  }
  void view() && = delete;  // It would outlive the tensor: give the tensor a name first.

  /// Prints nested lists, as in [[1, 2], [3, 4]].
  template <class Char, class Traits>
  GUARDIV_HOST_INLINE friend std::basic_ostream<Char, Traits>& operator<<(
      std::basic_ostream<Char, Traits>& stream, const tensor& t) {
    t.print(stream, 0, 0);
    return stream;
  }

 private:
  friend detail::view_access;

  GUARDIV_HOST_INLINE static detail::strided nothing() {
    return {{{0}, {1}}, nullptr, element_size};
  }

  [[nodiscard]] GUARDIV_HOST_INLINE std::size_t bytes() const {
    return static_cast<std::size_t>(size() * element_size);
  }

  template <class Stream>
  GUARDIV_TAGGED void print(Stream& stream, int axis, std::int64_t offset) const {
    if (axis == rank()) {
      // The promotion prints a byte as a number.
      stream << static_cast<std::conditional_t<sizeof(T) == 1 && !detail::floating<T>, int, T>>(
          data()[offset]);
      return;
    }
    stream << "[";
    for (std::int64_t i = 0; i < shape()[axis]; ++i) {
      stream << (i == 0 ? "" : ", ");
      print(stream, axis + 1, offset + i * array_.strides[axis]);
    }
    stream << "]";
  }

  detail::strided array_ = nothing();
  detail::buffer memory_;
};

}  // namespace guardiv
