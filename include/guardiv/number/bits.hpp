#pragma once

#include <guardiv/core/config.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace guardiv::detail {

template <std::size_t Size>
using uint_of_size = std::conditional_t<
    Size == 1, std::uint8_t,
    std::conditional_t<Size == 2, std::uint16_t,
                       std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>>>;

template <class T>
using uint_like = uint_of_size<sizeof(T)>;
template <class T>
using int_like = std::make_signed_t<uint_like<T>>;

__extension__ using int128 = __int128;
__extension__ using uint128 = unsigned __int128;

/// `std::bit_cast`, force-inlined and callable in device code.
template <class To, class From>
GUARDIV_INLINE constexpr To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

/// The number of bits up to the highest set one.
GUARDIV_INLINE constexpr int bit_width(std::uint64_t x) {
#if defined(__CUDA_ARCH__)
  if (!__builtin_is_constant_evaluated()) return 64 - __clzll(static_cast<long long>(x));
  int width = 0;
  for (int step = 32; step > 0; step /= 2) {
    if ((x >> width) >> step != 0) width += step;
  }
  return x == 0 ? 0 : width + 1;
#else
  return x == 0 ? 0 : 64 - __builtin_clzll(x);
#endif
}

template <class T>
GUARDIV_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
GUARDIV_INLINE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

template <std::integral T>
GUARDIV_INLINE constexpr bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

/// |x|, which always fits the unsigned type.
template <std::integral T>
GUARDIV_INLINE constexpr uint_like<T> unsigned_abs(T x) {
  const auto bits = static_cast<uint_like<T>>(x);
  return is_negative(x) ? static_cast<uint_like<T>>(0U - bits) : bits;
}

/// The layout of a binary floating format with `Fraction` stored significand bits. One that has no
/// infinity uses its top exponent for numbers too, and has a single NaN.
template <std::unsigned_integral Bits, int Fraction, bool HasInfinity = true>
struct binary_format {
  using bits = Bits;
  static constexpr int fraction_bits = Fraction;
  static constexpr int bias = (1 << (8 * sizeof(Bits) - 2 - Fraction)) - 1;
  static constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
  static constexpr Bits magnitude = sign - 1;
  static constexpr Bits min_normal = Bits{1} << Fraction;
  static constexpr Bits fraction = min_normal - 1;
  static constexpr bool has_infinity = HasInfinity;
  /// The 8-bit formats round a finite value that is too large to their largest.
  static constexpr bool saturates = sizeof(Bits) == 1;
  /// The bits of the exponent, which if they are all set are an infinity where there is one.
  static constexpr Bits infinity = sign - min_normal;
  static constexpr Bits largest = (HasInfinity ? infinity : magnitude) - 1;
  static constexpr Bits first_nan = HasInfinity ? infinity + 1 : magnitude;
  static constexpr Bits quiet_nan = HasInfinity ? infinity | (min_normal >> 1) : magnitude;

  /// The bits of 2^exponent, for an exponent in the normal range.
  GUARDIV_INLINE static constexpr Bits power_of_two(int exponent) {
    return static_cast<Bits>(static_cast<Bits>(exponent + bias) << Fraction);
  }

  /// The bits of significand * 2^exponent, rounded to nearest even. What is too large becomes
  /// infinite, unless the format saturates.
  GUARDIV_INLINE static constexpr Bits round(bool negative, std::uint64_t significand,
                                             int exponent) {
    const Bits sign_bit = negative ? sign : Bits{0};
    const int top = greater(bit_width(significand) - 1 + exponent, 1 - bias);
    const int dropped = top - Fraction - exponent;
    if (significand == 0 || dropped > 64) return sign_bit;
    constexpr Bits overflow = saturates ? largest : infinity;
    if (top > bias + 1) return sign_bit | overflow;
    std::uint64_t kept = 0;
    if (dropped <= 0) {
      kept = significand << -dropped;
    } else {
      const std::uint64_t rest = significand << (64 - dropped);
      kept = significand >> (dropped - 1) >> 1;
      kept += (rest | (kept & 1)) > (std::uint64_t{1} << 63) ? 1 : 0;
    }
    // The leading bit of `kept`, and a carry out of it, add to the exponent field.
    const auto field = static_cast<std::uint64_t>(top + bias - 1);
    return static_cast<Bits>(sign_bit |
                             lesser<std::uint64_t>((field << Fraction) + kept, overflow));
  }
};

using e4m3_format = binary_format<std::uint8_t, 3, false>;
using e5m2_format = binary_format<std::uint8_t, 2>;
using half_format = binary_format<std::uint16_t, 10>;
using bfloat16_format = binary_format<std::uint16_t, 7>;
using float_format = binary_format<std::uint32_t, 23>;
using double_format = binary_format<std::uint64_t, 52>;

/// A finite floating value as ±significand * 2^exponent.
struct decomposed {
  bool negative;
  std::uint64_t significand;
  int exponent;
};

template <class Format>
GUARDIV_INLINE constexpr decomposed decompose(typename Format::bits bits) {
  const auto field = static_cast<int>((bits & Format::magnitude) >> Format::fraction_bits);
  const std::uint64_t fraction = bits & Format::fraction;
  return {(bits & Format::sign) != 0, field == 0 ? fraction : fraction | Format::min_normal,
          greater(field, 1) - Format::bias - Format::fraction_bits};
}

}  // namespace guardiv::detail
