#pragma once

#include <guardiv/number/arithmetic.hpp>

#include <iosfwd>
#include <typeindex>  // The lightest header that declares std::hash.

namespace guardiv::detail {

template <class Format>
GUARDIV_INLINE constexpr float float16_value(std::uint16_t bits) {
  constexpr int shift = 23 - Format::fraction_bits;
  if constexpr (Format::bias == float_format::bias) {
    return bit_cast<float>(std::uint32_t{bits} << shift);
  } else {
    const std::uint32_t sign = std::uint32_t{bits} >> 15 << 31;
    const std::uint32_t magnitude = bits & Format::magnitude;
    std::uint32_t result = (magnitude << shift) + float_format::power_of_two(-Format::bias);
    if (magnitude >= Format::infinity) {
      result = (magnitude << shift) | float_format::infinity;
    } else if (magnitude < Format::min_normal) {
      constexpr auto unit = float_format::power_of_two(1 - Format::bias - Format::fraction_bits);
      result = bit_cast<std::uint32_t>(static_cast<float>(magnitude) * bit_cast<float>(unit));
    }
    return bit_cast<float>(sign | result);
  }
}

/// The bits of `x` rounded once, to nearest even. A NaN keeps its sign and leading payload bits.
template <class Format, class T>
GUARDIV_INLINE constexpr std::uint16_t float16_bits(T x) {
  if constexpr (std::is_integral_v<T>) {
    return Format::round(is_negative(x), unsigned_abs(x), 0);
  } else if constexpr (sizeof(T) > sizeof(double)) {
    // Rounding to odd keeps which side of every midpoint the value is on.
    const auto near = static_cast<double>(x);
    auto bits = bit_cast<std::uint64_t>(near);
    if (near < x || near > x) bits = (bits - ((near > x) == (x > 0) ? 1 : 0)) | 1;
    return float16_bits<Format>(bit_cast<double>(bits));
  } else if constexpr (sizeof(T) < sizeof(float)) {
    return float16_bits<Format>(static_cast<float>(x));
  } else {
    using source = std::conditional_t<sizeof(T) == sizeof(float), float_format, double_format>;
    const auto bits = bit_cast<typename source::bits>(x);
    const decomposed parts = decompose<source>(bits);
    if ((bits & source::magnitude) > source::infinity) {
      const auto payload =
          (bits & source::fraction) >> (source::fraction_bits - Format::fraction_bits);
      return static_cast<std::uint16_t>((parts.negative ? Format::sign : 0U) | Format::quiet_nan |
                                        payload);
    }
    return Format::round(parts.negative, parts.significand, parts.exponent);
  }
}

/// A 16-bit floating number. It widens to `float` implicitly, since that is exact; comparisons and
/// arithmetic with other types happen there.
template <class Format>
class float16 {
 public:
  float16() = default;

  template <class T>
  requires std::is_arithmetic_v<T> || std::is_convertible_v<T, float>
      GUARDIV_INLINE constexpr explicit float16(T value) : bits_(round(value)) {}

  GUARDIV_INLINE static constexpr float16 from_bits(std::uint16_t bits) {
    float16 result{};
    result.bits_ = bits;
    return result;
  }

  [[nodiscard]] GUARDIV_INLINE constexpr std::uint16_t bits() const { return bits_; }
  GUARDIV_INLINE constexpr operator float() const { return float16_value<Format>(bits_); }

  // float has more than twice the digits, so rounding there first changes no result.
  GUARDIV_INLINE friend constexpr float16 operator+(float16 a, float16 b) {
    return float16(float{a} + float{b});
  }
  GUARDIV_INLINE friend constexpr float16 operator-(float16 a, float16 b) {
    return float16(float{a} - float{b});
  }
  GUARDIV_INLINE friend constexpr float16 operator*(float16 a, float16 b) {
    return float16(product(float{a}, float{b}));
  }
  GUARDIV_INLINE friend constexpr float16 operator/(float16 a, float16 b) {
    return float16(quotient(float{a}, float{b}));
  }
  GUARDIV_INLINE constexpr float16 operator+() const { return *this; }
  GUARDIV_INLINE constexpr float16 operator-() const {
    return from_bits(static_cast<std::uint16_t>(bits_ ^ Format::sign));
  }
  GUARDIV_INLINE constexpr float16& operator+=(float16 b) { return *this = *this + b; }
  GUARDIV_INLINE constexpr float16& operator-=(float16 b) { return *this = *this - b; }
  GUARDIV_INLINE constexpr float16& operator*=(float16 b) { return *this = *this * b; }
  GUARDIV_INLINE constexpr float16& operator/=(float16 b) { return *this = *this / b; }

  template <class Char, class Traits>
  GUARDIV_HOST_INLINE friend std::basic_ostream<Char, Traits>& operator<<(
      std::basic_ostream<Char, Traits>& stream, float16 x) {
    return stream << float{x};
  }

 private:
  template <class T>
  GUARDIV_INLINE static constexpr std::uint16_t round(T value) {
    if constexpr (std::is_arithmetic_v<T>) {
      return float16_bits<Format>(value);
    } else {
      return float16_bits<Format>(static_cast<double>(value));
    }
  }

  std::uint16_t bits_;
};

}  // namespace guardiv::detail

namespace guardiv {

/// IEEE 754 binary16: 11 significant bits, up to 65504.
using half = detail::float16<detail::half_format>;

/// The upper half of a `float`: 8 significant bits and the range of `float`.
using bfloat16 = detail::float16<detail::bfloat16_format>;

}  // namespace guardiv

template <class Format>
struct std::hash<guardiv::detail::float16<Format>> {
  GUARDIV_HOST_INLINE std::size_t operator()(guardiv::detail::float16<Format> x) const noexcept {
    return x.bits() == Format::sign ? 0 : x.bits();  // -0 equals +0.
  }
};
