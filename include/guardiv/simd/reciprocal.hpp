#pragma once

#include <guardiv/simd/arithmetic.hpp>

// The correctly rounded quotient of floats from the divisor's rounded reciprocal: one product, and
// two fused steps that take out its error (Brisebarre, Muller and Raina, 2004).
// tests/exhaustive.cpp tries every pair of significands that is close enough to a tie to go wrong.

namespace guardiv::detail::inline GUARDIV_ABI {

#if GUARDIV_SIMD_AVX2 && defined(__FMA__) && !GUARDIV_FAST_MATH
inline constexpr bool corrects_reciprocals = true;
#else
inline constexpr bool corrects_reciprocals = false;
#endif

/// From 2^-60 to 2^60. A negative divisor would give a zero quotient the wrong sign.
template <class V>
GUARDIV_LOOP_INLINE auto moderate_divisor(const V& d) {
  using I = int_lanes<V>;
  const I bits = reinterpret<std::int32_t>(d);
  const auto large_enough = bits > I(float_format::power_of_two(-60));
  const auto small_enough = I(float_format::power_of_two(60)) > bits;
  return large_enough & small_enough;
}

/// Whether every lane is 0, or of a magnitude from 2^-63 to 2^65, where the two leading bits of the
/// exponent differ. Then no step leaves the normal range.
template <class Arch>
GUARDIV_LOOP_INLINE bool moderate_numerators(const single<float, Arch>& a) {
  const auto bits = as_lanes<std::uint32_t>(a.parts[0]);
  const auto twice = bits + bits;
  [[maybe_unused]] const auto signs = (twice + 0x40000000) | as_lanes<std::uint32_t>(twice == 0);
#if GUARDIV_SIMD_AVX512
  if constexpr (sizeof bits == 64)
    return _mm512_movepi32_mask(as_lanes<long long>(signs)) == 0xFFFF;
#endif
#if GUARDIV_SIMD_AVX2
  if constexpr (sizeof bits == 32) return _mm256_movemask_ps(as_lanes<float>(signs)) == 0xFF;
#endif
  return false;
}

/// a / d for moderate operands, given r = 1 / d.
template <class Arch>
GUARDIV_LOOP_INLINE single<float, Arch> corrected_product(const single<float, Arch>& a,
                                                          const single<float, Arch>& d,
                                                          const single<float, Arch>& r) {
  const auto q = a.parts[0] * r.parts[0];
  // GCC would move the second step's minus into the first, and lose the sign of -0.
  if constexpr (sizeof q == 32) {
    const auto excess = opaque_register(_mm256_fmsub_ps(q, d.parts[0], a.parts[0]));
    return {_mm256_fnmadd_ps(excess, r.parts[0], q)};
  } else {
    const auto excess = opaque_register(_mm512_fmsub_ps(q, d.parts[0], a.parts[0]));
    return {_mm512_fnmadd_ps(excess, r.parts[0], q)};
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
