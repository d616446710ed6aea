#pragma once

#include <guardiv/core/error.hpp>
#include <guardiv/number/convert.hpp>

#include <iosfwd>

namespace guardiv {

/// The highest rank of an array.
inline constexpr int max_rank = 16;

namespace detail {

/// An array of small vectors has one more axis, for the components.
inline constexpr int max_axes = max_rank + 1;

template <class R>
concept integer_range = requires(const R& range) {
  requires integer<std::remove_cvref_t<decltype(*range.begin())>>;
  range.end();
};

/// Any integer as a 64-bit extent, stride, axis or index.
template <integer I>
GUARDIV_HOST_INLINE std::int64_t to_count(I value) {
  if (!holds<std::int64_t>(value)) {
    raise<shape_error>("guardiv: an extent, stride, axis or index does not fit 64 signed bits");
  }
  return static_cast<std::int64_t>(value);
}

}  // namespace detail

/// One 64-bit integer per axis: a shape, strides or an order of axes.
class dims {
 public:
  template <detail::integer... Is>
  GUARDIV_HOST_INLINE dims(Is... values) : dims(unset{}) {
    (append(values), ...);
  }

  template <detail::integer_range R>
  GUARDIV_HOST_INLINE dims(const R& values) : dims(unset{}) {
    for (const auto value : values) append(value);
  }

  GUARDIV_HOST_INLINE dims(const dims& other) : dims(unset{}) { *this = other; }

  // Copying all the room there is would cost a small call more than its work.
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): copying onto itself changes nothing.
  GUARDIV_HOST_INLINE dims& operator=(const dims& other) {
    size_ = other.size_;
    // The first four need no loop. The barrier keeps the rest from becoming a call to memcpy.
    const auto copy = [&](int i) GUARDIV_ALWAYS {
      std::int64_t value = other.values_[i];
      __asm__("" : "+r"(value));
      values_[i] = value;
    };
    copy(0), copy(1), copy(2), copy(3);
    for (int i = 4; __builtin_expect(i < other.size_, 0); ++i) copy(i);
    return *this;
  }

  ~dims() = default;

  [[nodiscard]] GUARDIV_HOST_INLINE int size() const { return size_; }
  [[nodiscard]] GUARDIV_HOST_INLINE bool empty() const { return size_ == 0; }
  [[nodiscard]] GUARDIV_HOST_INLINE const std::int64_t* begin() const { return values_; }
  [[nodiscard]] GUARDIV_HOST_INLINE const std::int64_t* end() const { return values_ + size_; }
  GUARDIV_HOST_INLINE std::int64_t operator[](std::integral auto axis) const {
    return values_[axis];
  }
  GUARDIV_HOST_INLINE std::int64_t& operator[](std::integral auto axis) { return values_[axis]; }

  GUARDIV_HOST_INLINE void push_back(std::int64_t value) {
    if (size_ == detail::max_axes) refuse_rank();
    values_[size_++] = value;
  }

  GUARDIV_HOST_INLINE friend bool operator==(const dims& a, const dims& b) {
    bool same = a.size_ == b.size_;
    for (int i = 0; same && i < a.size_; ++i) same = a.values_[i] == b.values_[i];
    return same;
  }

  template <class Char, class Traits>
  GUARDIV_HOST_INLINE friend std::basic_ostream<Char, Traits>& operator<<(
      std::basic_ostream<Char, Traits>& stream, const dims& values) {
    return values.print(stream);
  }

  GUARDIV_HOST_INLINE friend detail::message& operator<<(detail::message& text,
                                                         const dims& values) {
    return values.print(text);
  }

 private:
  struct unset {};

  // Tells the compiler, at no cost, that the values it cannot prove unused are not undefined.
  GUARDIV_HOST_INLINE explicit dims(unset /*tag*/) { __asm__("" : "=m"(values_)); }

  [[noreturn]] GUARDIV_HOST_INLINE static void refuse_rank() {
    detail::raise<shape_error>("guardiv: an array has at most 16 axes");
  }

  GUARDIV_HOST_INLINE void append(std::integral auto value) {
    if (size_ == max_rank) refuse_rank();
    values_[size_++] = detail::to_count(value);
  }

  template <class Stream>
  GUARDIV_HOST_INLINE Stream& print(Stream& stream) const {
    stream << "(";
    for (int i = 0; i < size_; ++i) stream << (i == 0 ? "" : ", ") << values_[i];
    return stream << ")";
  }

  std::int64_t values_[detail::max_axes];  // Only the first `size_` are ever read.
  int size_ = 0;
};

/// The axes that a call works along. Negative ones count from the last.
class axes {
 public:
  template <detail::integer... Is>
  GUARDIV_HOST_INLINE explicit axes(Is... values) : list_(values...) {}

  template <detail::integer_range R>
  GUARDIV_HOST_INLINE explicit axes(const R& values) : list_(values) {}

  [[nodiscard]] GUARDIV_HOST_INLINE const dims& list() const { return list_; }

 private:
  dims list_;
};

}  // namespace guardiv
