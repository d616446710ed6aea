#pragma once

#include <guardiv/simd/raw.hpp>

// `static_cast` of each lane. GCC 12 builds a widening `__builtin_convertvector` from half-width
// pieces, and a narrowing by more than half from scalars, so those name their instructions.

GUARDIV_BEGIN_INTRINSICS
namespace guardiv::detail::inline GUARDIV_ABI {

template <class To, class R>
GUARDIV_LOOP_INLINE raw<To, raw_size<R>> cast_lanes(R x);

#if GUARDIV_SIMD_X86

template <class To, class R>
GUARDIV_LOOP_INLINE auto extend_integers(R x) {
  using From = raw_lane<R>;
  raw<To, raw_size<R>> wide;
#if GUARDIV_SIMD_AVX2
  if constexpr (sizeof wide >= 32) {
    constexpr bool sign = std::is_signed_v<From>;
    constexpr int kind = 10 * sizeof(From) + sizeof(To);
    const auto v = as_lanes<long long>(padded(x));
    const auto extended = [&]() GUARDIV_LOOP {
      if constexpr (sizeof wide == 32) {
        if constexpr (kind == 12) return sign ? _mm256_cvtepi8_epi16(v) : _mm256_cvtepu8_epi16(v);
        if constexpr (kind == 14) return sign ? _mm256_cvtepi8_epi32(v) : _mm256_cvtepu8_epi32(v);
        if constexpr (kind == 18) return sign ? _mm256_cvtepi8_epi64(v) : _mm256_cvtepu8_epi64(v);
        if constexpr (kind == 24) return sign ? _mm256_cvtepi16_epi32(v) : _mm256_cvtepu16_epi32(v);
        if constexpr (kind == 28) return sign ? _mm256_cvtepi16_epi64(v) : _mm256_cvtepu16_epi64(v);
        if constexpr (kind == 48) return sign ? _mm256_cvtepi32_epi64(v) : _mm256_cvtepu32_epi64(v);
      } else {
        if constexpr (kind == 12) return sign ? _mm512_cvtepi8_epi16(v) : _mm512_cvtepu8_epi16(v);
        if constexpr (kind == 14) return sign ? _mm512_cvtepi8_epi32(v) : _mm512_cvtepu8_epi32(v);
        if constexpr (kind == 18) return sign ? _mm512_cvtepi8_epi64(v) : _mm512_cvtepu8_epi64(v);
        if constexpr (kind == 24) return sign ? _mm512_cvtepi16_epi32(v) : _mm512_cvtepu16_epi32(v);
        if constexpr (kind == 28) return sign ? _mm512_cvtepi16_epi64(v) : _mm512_cvtepu16_epi64(v);
        if constexpr (kind == 48) return sign ? _mm512_cvtepi32_epi64(v) : _mm512_cvtepu32_epi64(v);
      }
    };
    wide = as_lanes<To>(extended());
  } else
#endif
  {
    // SSE2 interleaves each lane with its sign, which doubles the width at each step.
    using unsigned_next = uint_of_size<2 * sizeof(From)>;
    using next = std::conditional_t<std::is_signed_v<From>, int_like<unsigned_next>, unsigned_next>;
    const auto v = padded(x);
    constexpr int w = 16 / sizeof(From);
    raw<From, w> signs = {};
    if constexpr (std::is_signed_v<From>) signs = as_lanes<From>(v < 0);
    const auto both = shuffle<w>(v, signs, [](int i) { return i / 2 + (i % 2 == 0 ? 0 : w); });
    wide = cast_lanes<To>(lanes_from<0, raw_size<R>>(as_lanes<next>(both)));
  }
  return wide;
}

#if GUARDIV_SIMD_AVX512
/// From a whole register, in one instruction.
template <class To, class R>
GUARDIV_LOOP_INLINE auto truncate_integers(R x) {
  constexpr int kind = 10 * sizeof(raw_lane<R>) + sizeof(To);
  const auto v = as_lanes<long long>(x);
  if constexpr (kind == 21) return as_lanes<To>(_mm512_cvtepi16_epi8(v));
  if constexpr (kind == 41) return as_lanes<To>(_mm512_cvtepi32_epi8(v));
  if constexpr (kind == 42) return as_lanes<To>(_mm512_cvtepi32_epi16(v));
  if constexpr (kind == 81) return lanes_from<0, 8>(as_lanes<To>(_mm512_cvtepi64_epi8(v)));
  if constexpr (kind == 82) return as_lanes<To>(_mm512_cvtepi64_epi16(v));
  if constexpr (kind == 84) return as_lanes<To>(_mm512_cvtepi64_epi32(v));
}
#endif

/// From `float` or `std::int32_t`.
template <class R>
GUARDIV_LOOP_INLINE auto extend_to_double(R x) {
  constexpr bool real = std::same_as<raw_lane<R>, float>;
  const auto v = as_lanes<std::conditional_t<real, float, long long>>(padded(x));
  if constexpr (raw_size<R> == 2) {
    if constexpr (real) return _mm_cvtps_pd(v);
    if constexpr (!real) return _mm_cvtepi32_pd(v);
  } else if constexpr (raw_size<R> == 4) {
    if constexpr (real) return _mm256_cvtps_pd(v);
    if constexpr (!real) return _mm256_cvtepi32_pd(v);
  } else {
    if constexpr (real) return _mm512_cvtps_pd(v);
    if constexpr (!real) return _mm512_cvtepi32_pd(v);
  }
}

#else

template <class To, class R>
GUARDIV_LOOP_INLINE auto extend_integers(R x) {
  using From = raw_lane<R>;
  using unsigned_next = uint_of_size<2 * sizeof(From)>;
  using next = std::conditional_t<std::is_signed_v<From>, int_like<unsigned_next>, unsigned_next>;
  return cast_lanes<To>(__builtin_convertvector(x, raw<next, raw_size<R>>));
}

template <class R>
GUARDIV_LOOP_INLINE auto extend_to_double(R x) {
#if GUARDIV_SIMD_NEON
  if constexpr (std::same_as<raw_lane<R>, float>) {
    return vcvt_f64_f32(bit_cast<float32x2_t>(x));
  } else
#endif
  {
    return __builtin_convertvector(x, raw<double, raw_size<R>>);
  }
}

#endif

template <class To, class R>
GUARDIV_LOOP_INLINE raw<To, raw_size<R>> cast_lanes(R x) {
  using From = raw_lane<R>;
  constexpr int w = raw_size<R>;
  constexpr bool integers = std::integral<From> && std::integral<To>;
  if constexpr (integers && sizeof(To) > sizeof(From)) {
    return extend_integers<To>(x);
#if GUARDIV_SIMD_AVX512
  } else if constexpr (integers && sizeof(To) < sizeof(From) && sizeof(R) == 64) {
    return truncate_integers<To>(x);
#endif
  } else if constexpr (integers && sizeof(From) == 4 && sizeof(To) < 4 && w == 8 &&
                       GUARDIV_SIMD_AVX2 && !GUARDIV_SIMD_AVX512) {
    // Each half of the register gathers its own low pieces, and one more shuffle joins the halves.
    constexpr int n = 32 / sizeof(To);
    const auto pieces = as_lanes<To>(x);
    const auto halves = as_lanes<uint_of_size<4 * sizeof(To)>>(
        shuffle<n>(pieces, pieces, [](int i) { return i / (n / 2) * (n / 2) + i % 4 * (n / 8); }));
    return lanes_from<0, w>(
        as_lanes<To>(shuffle<n / 4>(halves, halves, [](int i) { return i % 2 * (n / 8); })));
  } else if constexpr (integers && 2 * sizeof(To) < sizeof(From)) {
    return cast_lanes<To>(cast_lanes<uint_of_size<sizeof(From) / 2>>(x));
  } else if constexpr (integers && sizeof(From) == 8 && sizeof(To) == 4 && w == 4) {
    const auto words = as_lanes<To>(x);
    return lanes_from<0, w>(shuffle<2 * w>(words, words, [](int i) { return 2 * i % (2 * w); }));
  } else if constexpr (std::integral<From> && !integers && sizeof(From) < 4) {
    return cast_lanes<To>(cast_lanes<std::int32_t>(x));
  } else if constexpr (std::same_as<From, std::uint32_t> && std::same_as<To, double>) {
    const auto wide = cast_lanes<std::uint64_t>(x) | double_format::power_of_two(52);
    return as_lanes<double>(wide) - 0x1p52;
  } else if constexpr (std::same_as<To, double> && sizeof(From) == 4) {
    return as_lanes<double>(extend_to_double(x));
  } else {
    return __builtin_convertvector(x, raw<To, w>);
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
GUARDIV_END_INTRINSICS
