#pragma once

#include <guardiv/number/arithmetic.hpp>

#include <iosfwd>
#include <typeindex>  // The lightest header that declares std::hash.

namespace guardiv::detail {

template <class Format>
GUARDIV_INLINE constexpr float narrow_value(typename Format::bits bits) {
  constexpr int shift = 23 - Format::fraction_bits;
  if constexpr (Format::bias == float_format::bias) {
    return bit_cast<float>(std::uint32_t{bits} << shift);
  } else {
#if defined(__CUDA_ARCH__)
    if (sizeof bits == 2 && !__builtin_is_constant_evaluated()) return device_from_half(bits);
#endif
    const std::uint32_t sign = std::uint32_t{bits} >> (8 * sizeof bits - 1) << 31;
    const std::uint32_t magnitude = bits & Format::magnitude;
    std::uint32_t result = (magnitude << shift) + float_format::power_of_two(-Format::bias);
    if (magnitude > Format::largest) {
      result = (magnitude << shift) | float_format::infinity;
    } else if (magnitude < Format::min_normal) {
      constexpr auto unit = float_format::power_of_two(1 - Format::bias - Format::fraction_bits);
      result =
          bit_cast<std::uint32_t>(product(static_cast<float>(magnitude), bit_cast<float>(unit)));
    }
    return bit_cast<float>(sign | result);
  }
}

/// The bits of `x` rounded once, to nearest even. A NaN keeps its sign and leading payload bits.
template <class Format, class T>
GUARDIV_INLINE constexpr typename Format::bits narrow_bits(T x) {
  if constexpr (std::is_integral_v<T>) {
    return Format::round(is_negative(x), unsigned_abs(x), 0);
  } else if constexpr (sizeof(T) > sizeof(double)) {
    // Rounding to odd keeps which side of every midpoint the value is on.
    const auto rounded = static_cast<double>(x);
    auto bits = bit_cast<std::uint64_t>(rounded);
    if (rounded < x || rounded > x) bits = (bits - ((rounded > x) == (x > 0) ? 1 : 0)) | 1;
    return narrow_bits<Format>(bit_cast<double>(bits));
  } else if constexpr (sizeof(T) < sizeof(float)) {
    return narrow_bits<Format>(static_cast<float>(x));
  } else {
#if defined(__CUDA_ARCH__)
    if constexpr (sizeof(T) == 4 && sizeof(typename Format::bits) == 2 && __CUDA_ARCH__ >= 800) {
      if (!__builtin_is_constant_evaluated()) return device_narrow<Format>(x);
    }
#endif
    using source = std::conditional_t<sizeof(T) == sizeof(float), float_format, double_format>;
    const auto bits = bit_cast<typename source::bits>(x);
    const decomposed parts = decompose<source>(bits);
    if ((bits & source::magnitude) == source::infinity) {
      constexpr auto infinite = Format::has_infinity ? Format::infinity : Format::quiet_nan;
      return static_cast<typename Format::bits>((parts.negative ? Format::sign : 0U) | infinite);
    }
    if ((bits & source::magnitude) > source::infinity) {
      const auto payload =
          (bits & source::fraction) >> (source::fraction_bits - Format::fraction_bits);
      return static_cast<typename Format::bits>((parts.negative ? Format::sign : 0U) |
                                                Format::quiet_nan | payload);
    }
    return Format::round(parts.negative, parts.significand, parts.exponent);
  }
}

/// A floating number of 8 or 16 bits. It widens to `float` implicitly, since that is exact;
/// comparisons and arithmetic with other types happen there.
template <class Format>
class narrow_float {
 public:
  narrow_float() = default;

  template <class T>
  requires std::is_arithmetic_v<T> || std::is_convertible_v<T, float>
      GUARDIV_INLINE constexpr explicit narrow_float(T value) : bits_(round(value)) {}

  GUARDIV_INLINE static constexpr narrow_float from_bits(typename Format::bits bits) {
    narrow_float result{};
    result.bits_ = bits;
    return result;
  }

  [[nodiscard]] GUARDIV_INLINE constexpr typename Format::bits bits() const { return bits_; }
  GUARDIV_INLINE constexpr operator float() const { return narrow_value<Format>(bits_); }

  // float has more than twice the digits, so rounding there first changes no result.
  GUARDIV_INLINE friend constexpr narrow_float operator+(narrow_float a, narrow_float b) {
    return narrow_float(float{a} + float{b});
  }
  GUARDIV_INLINE friend constexpr narrow_float operator-(narrow_float a, narrow_float b) {
    return narrow_float(float{a} - float{b});
  }
  GUARDIV_INLINE friend constexpr narrow_float operator*(narrow_float a, narrow_float b) {
    return narrow_float(product(float{a}, float{b}));
  }
  GUARDIV_INLINE friend constexpr narrow_float operator/(narrow_float a, narrow_float b) {
    return narrow_float(quotient(float{a}, float{b}));
  }
  GUARDIV_INLINE constexpr narrow_float operator+() const { return *this; }
  GUARDIV_INLINE constexpr narrow_float operator-() const {
    return from_bits(static_cast<typename Format::bits>(bits_ ^ Format::sign));
  }
  GUARDIV_INLINE constexpr narrow_float& operator+=(narrow_float b) { return *this = *this + b; }
  GUARDIV_INLINE constexpr narrow_float& operator-=(narrow_float b) { return *this = *this - b; }
  GUARDIV_INLINE constexpr narrow_float& operator*=(narrow_float b) { return *this = *this * b; }
  GUARDIV_INLINE constexpr narrow_float& operator/=(narrow_float b) { return *this = *this / b; }

  template <class Char, class Traits>
  GUARDIV_HOST_INLINE friend std::basic_ostream<Char, Traits>& operator<<(
      std::basic_ostream<Char, Traits>& stream, narrow_float x) {
    return stream << float{x};
  }

 private:
  template <class T>
  GUARDIV_INLINE static constexpr typename Format::bits round(T value) {
    if constexpr (std::is_arithmetic_v<T>) {
      return narrow_bits<Format>(value);
    } else {
      return narrow_bits<Format>(static_cast<double>(value));
    }
  }

  typename Format::bits bits_;
};

}  // namespace guardiv::detail

namespace guardiv {

/// IEEE 754 binary16: 11 significant bits, up to 65504.
using half = detail::narrow_float<detail::half_format>;

/// The upper half of a `float`: 8 significant bits and the range of `float`.
using bfloat16 = detail::narrow_float<detail::bfloat16_format>;

/// The OCP 8-bit formats, up to 448 and 57344. Finite values saturate. Infinity becomes NaN in the
/// first, which has none.
using float8_e4m3 = detail::narrow_float<detail::e4m3_format>;
using float8_e5m2 = detail::narrow_float<detail::e5m2_format>;

}  // namespace guardiv

template <class Format>
struct std::hash<guardiv::detail::narrow_float<Format>> {
  GUARDIV_HOST_INLINE std::size_t operator()(
      guardiv::detail::narrow_float<Format> x) const noexcept {
    return x.bits() == Format::sign ? 0 : x.bits();  // -0 equals +0.
  }
};
