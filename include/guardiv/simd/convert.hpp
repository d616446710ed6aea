#pragma once

#include <guardiv/number/convert.hpp>
#include <guardiv/simd/cast.hpp>

// Between elements as memory holds them and lanes of a compute type, with the results of the scalar
// `convert`.

GUARDIV_BEGIN_INTRINSICS
namespace guardiv::detail::inline GUARDIV_ABI {

/// The lane type that holds the bits of an element.
template <element T>
using storage_t = std::conditional_t<narrow_floating<T>, uint_like<T>, T>;

/// What a float's exponent has more than that of a narrow format.
template <class Format>
inline constexpr std::int32_t rebias = (float_format::bias - Format::bias) << 23;

template <class Format, class R>
GUARDIV_LOOP_INLINE auto narrow_to_float(R x) {
  constexpr int shift = 23 - Format::fraction_bits;
  constexpr auto unit = power_of_two<float>(1 - Format::bias - Format::fraction_bits);
  const auto bits = cast_lanes<std::uint32_t>(x);
  const auto magnitude = as_lanes<std::int32_t>(bits & Format::magnitude);
  const auto subnormal = as_lanes<std::int32_t>(cast_lanes<float>(magnitude) * unit);
  const auto normal =
      ((magnitude << shift) + rebias<Format>) |
      ((magnitude > Format::largest) & static_cast<std::int32_t>(float_format::infinity));
  const auto result = magnitude < Format::min_normal ? subnormal : normal;
  return as_lanes<float>(as_lanes<std::uint32_t>(result) |
                         (bits >> (8 * sizeof(typename Format::bits) - 1) << 31));
}

template <class Format, class R>
GUARDIV_LOOP_INLINE auto float_to_narrow(R x) {
  constexpr int shift = 23 - Format::fraction_bits;
  constexpr auto infinity = static_cast<std::int32_t>(float_format::infinity);
  constexpr std::int32_t top =
      ((Format::saturates ? Format::largest : Format::infinity) << shift) + rebias<Format>;
  constexpr auto min_normal =
      static_cast<std::int32_t>(float_format::power_of_two(1 - Format::bias));
  // Beside this number, the last bit of a float is worth that of a subnormal result.
  constexpr auto anchor = power_of_two<float>(1 - Format::bias + shift);
  const auto bits = as_lanes<std::uint32_t>(x);
  const auto magnitude = as_lanes<std::int32_t>(bits & float_format::magnitude);
  const auto size = magnitude > top ? top : magnitude;
  const auto subnormal =
      as_lanes<std::int32_t>(as_lanes<float>(size) + anchor) - bit_cast<std::int32_t>(anchor);
  const auto normal =
      (size + ((1 << (shift - 1)) - 1 - rebias<Format>)+(size >> shift & 1)) >> shift;
  auto result = size < min_normal ? subnormal : normal;
  // What follows the largest number is an infinity, or else the only NaN.
  if constexpr (Format::saturates) result -= magnitude >= infinity;
  if constexpr (Format::has_infinity)
    result |=
        (magnitude > infinity) & ((magnitude >> shift & Format::fraction) | Format::quiet_nan);
  return cast_lanes<typename Format::bits>(as_lanes<std::uint32_t>(result) |
                                           (bits >> 31 << (8 * sizeof(typename Format::bits) - 1)));
}

#if defined(__F16C__) || GUARDIV_SIMD_NEON
inline constexpr bool has_half_instructions = true;
#else
inline constexpr bool has_half_instructions = false;
#endif

#if GUARDIV_SIMD_X86 && defined(__F16C__)

template <class R>
GUARDIV_LOOP_INLINE auto half_to_float(R x) {
  const auto v = as_lanes<long long>(padded(x));
  if constexpr (raw_size<R> <= 4)
    return lanes_from<0, raw_size<R>>(as_lanes<float>(_mm_cvtph_ps(v)));
  if constexpr (raw_size<R> == 8) return as_lanes<float>(_mm256_cvtph_ps(v));
  if constexpr (raw_size<R> == 16) return as_lanes<float>(_mm512_cvtph_ps(v));
}

template <class R>
GUARDIV_LOOP_INLINE auto float_to_half(R x) {
  constexpr int nearest = _MM_FROUND_TO_NEAREST_INT;
  constexpr int w = raw_size<R>;
  if constexpr (w <= 4) {
    return lanes_from<0, w>(as_lanes<std::uint16_t>(_mm_cvtps_ph(padded(x), nearest)));
  }
  if constexpr (w == 8) return as_lanes<std::uint16_t>(_mm256_cvtps_ph(x, nearest));
  if constexpr (w == 16) return as_lanes<std::uint16_t>(_mm512_maskz_cvtps_ph(0xFFFF, x, nearest));
}

#elif GUARDIV_SIMD_NEON

template <class R>
GUARDIV_LOOP_INLINE auto half_to_float(R x) {
  const auto four = bit_cast<float16x4_t>(lanes_from<0, 4>(padded(x)));
  return lanes_from<0, raw_size<R>>(bit_cast<raw<float, 4>>(vcvt_f32_f16(four)));
}

template <class R>
GUARDIV_LOOP_INLINE auto float_to_half(R x) {
  const auto four = vcvt_f16_f32(bit_cast<float32x4_t>(padded(x)));
  return lanes_from<0, raw_size<R>>(bit_cast<raw<std::uint16_t, 4>>(four));
}

#else

template <class R>
GUARDIV_LOOP_INLINE auto half_to_float(R x) {
  return narrow_to_float<half_format>(x);
}

template <class R>
GUARDIV_LOOP_INLINE auto float_to_half(R x) {
  return float_to_narrow<half_format>(x);
}

#endif

template <class R>
GUARDIV_LOOP_INLINE auto bfloat16_to_float(R x) {
#if GUARDIV_SIMD_AVX2
  // The broadcast is part of the load, which leaves one instruction in place of two.
  if constexpr (raw_size<R> == 8) {
    constexpr auto order = [](int i) { return i % 4 < 2 ? -1 : i / 4 * 2 + i % 2; };
    const auto twice = _mm256_broadcastsi128_si256(as_lanes<long long>(x));
    return as_lanes<float>(
        _mm256_shuffle_epi8(twice, as_lanes<long long>(lanes_of<raw<std::int8_t, 32>>(order))));
  }
#endif
  return as_lanes<float>(cast_lanes<std::uint32_t>(x) << 16);
}

template <class R>
GUARDIV_LOOP_INLINE auto float_to_bfloat16(R x) {
  constexpr int w = raw_size<R>;
  const auto bits = as_lanes<std::uint32_t>(x);
  const auto magnitude = as_lanes<std::int32_t>(bits & float_format::magnitude);
  const auto nan =
      as_lanes<std::uint32_t>(magnitude > static_cast<std::int32_t>(float_format::infinity));
  const auto rounded =
      (bits + (~nan & (0x7FFF + (bits >> 16 & 1)))) | (nan & float_format::quiet_nan);
  if constexpr (GUARDIV_SIMD_AVX2 && w == 8) {
    const auto halves = as_lanes<std::uint16_t>(rounded);
    const auto packed = as_lanes<std::uint64_t>(
        shuffle<16>(halves, halves, [](int i) { return i / 8 * 8 + i % 4 * 2 + 1; }));
    return as_lanes<std::uint16_t>(
        lanes_from<0, 2>(shuffle<4>(packed, packed, [](int i) { return i % 2 * 2; })));
  } else {
    return cast_lanes<std::uint16_t>(rounded >> 16);
  }
}

/// Cuts doubles to 13 digits, the last one set if any was lost. That fits a float exactly, and
/// stays on the same side of every midpoint between narrow values, so rounding it is rounding once.
template <class R>
GUARDIV_LOOP_INLINE auto round_to_odd(R x) {
  constexpr std::uint64_t lost = (std::uint64_t{1} << 40) - 1;
  const auto bits = as_lanes<std::uint64_t>(x);
  return cast_lanes<float>(as_lanes<double>((bits | ((bits & lost) + lost)) & ~lost));
}

/// Rounds to the nearest whole number, and keeps the low bits of that. Adding 1.5·2^fraction_bits
/// leaves the integer in the significand, for a magnitude below 2^22 or 2^51.
template <integer To, class R>
GUARDIV_LOOP_INLINE auto wrap_to_integer(R x) {
  using T = raw_lane<R>;
  constexpr T shift = T(1.5) * power_of_two<T>(format_t<T>::fraction_bits);
  static_assert(sizeof(To) < sizeof(T));
  return cast_lanes<To>(as_lanes<uint_like<T>>(x + shift));
}

template <class C, element From, class R>
GUARDIV_LOOP_INLINE raw<C, raw_size<R>> from_storage(R x) {
  if constexpr (std::same_as<From, half>) {
    return cast_lanes<C>(half_to_float(x));
  } else if constexpr (std::same_as<From, bfloat16>) {
    return cast_lanes<C>(bfloat16_to_float(x));
  } else if constexpr (narrow_floating<From>) {
    return cast_lanes<C>(narrow_to_float<format_t<From>>(x));
  } else {
    return cast_lanes<C>(x);
  }
}

/// Integer lanes wrap; floating lanes round, and saturate in an integer.
template <element To, class R>
GUARDIV_LOOP_INLINE raw<storage_t<To>, raw_size<R>> to_storage(R x) {
  using C = raw_lane<R>;
  if constexpr (narrow_floating<To> && sizeof(C) == 8) {
    if constexpr (format_t<To>::saturates) {
      // A finite double must not become an infinite float on the way.
      constexpr auto huge = static_cast<std::int64_t>(double_format::power_of_two(100));
      const auto bits = as_lanes<std::int64_t>(x);
      const auto size = bits & limits<std::int64_t>::max();
      x = as_lanes<double>(bits ^ ((size ^ huge) & (size > huge) &
                                   (size < static_cast<std::int64_t>(double_format::infinity))));
    }
    return to_storage<To>(round_to_odd(x));
  } else if constexpr (std::same_as<To, half>) {
    return float_to_half(x);
  } else if constexpr (std::same_as<To, bfloat16>) {
    return float_to_bfloat16(x);
  } else if constexpr (narrow_floating<To>) {
    return float_to_narrow<format_t<To>>(x);
  } else if constexpr (floating<To> || integer<C>) {
    return cast_lanes<To>(x);
  } else if constexpr (sizeof(To) < sizeof(C)) {
    using I = int_like<C>;
    // With the limits hidden, the compiler keeps to one instruction for each.
    const R low = opaque_register(R{} + static_cast<C>(limits<To>::lowest()));
    const R high = opaque_register(R{} + static_cast<C>(limits<To>::max()));
    const auto bits = as_lanes<I>(x);
    const auto nan = (bits & limits<I>::max()) > static_cast<I>(format_t<C>::infinity);
    R number = as_lanes<C>(bits & ~nan);
    number = number > low ? number : low;
    return wrap_to_integer<To>(number < high ? number : high);
  } else {
    raw<To, raw_size<R>> result = {};
    for (int i = 0; i < raw_size<R>; ++i) result[i] = convert<To>(x[i]);
    return result;
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
GUARDIV_END_INTRINSICS
