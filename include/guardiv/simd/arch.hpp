#pragma once

#include <guardiv/core/abi.hpp>

#include <concepts>
#include <type_traits>

#if GUARDIV_SIMD
#include <xsimd/xsimd.hpp>
#endif

#if GUARDIV_SIMD_X86 && defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
#define GUARDIV_SIMD_AVX512 1
#else
#define GUARDIV_SIMD_AVX512 0
#endif

#if GUARDIV_SIMD_X86 && defined(__AVX2__)
#define GUARDIV_SIMD_AVX2 1
#else
#define GUARDIV_SIMD_AVX2 0
#endif

namespace guardiv::detail::inline GUARDIV_ABI {

/// Registers of one lane, for targets without a vector path.
struct scalar_arch {};

// AVX without AVX2 has no wide integer lanes, which the guards need, so it runs on 128 bits.
#if GUARDIV_SIMD_AVX512
using native_arch = xsimd::avx512bw;
inline constexpr const char* native_isa = "avx512";
#elif GUARDIV_SIMD_AVX2
using native_arch = xsimd::avx2;
inline constexpr const char* native_isa = "avx2";
#elif GUARDIV_SIMD_X86 && defined(__SSE4_2__)
using native_arch = xsimd::sse4_2;
inline constexpr const char* native_isa = "sse4.2";
#elif GUARDIV_SIMD_X86
using native_arch = xsimd::sse2;
inline constexpr const char* native_isa = "sse2";
#elif GUARDIV_SIMD_NEON
using native_arch = xsimd::neon64;
inline constexpr const char* native_isa = "neon";
#else
using native_arch = scalar_arch;
inline constexpr const char* native_isa = "scalar";
#endif

template <class T, class Arch>
struct register_of {
#if GUARDIV_SIMD
  using type = xsimd::batch<T, Arch>;
  using mask = xsimd::batch_bool<T, Arch>;
  static constexpr int lanes = static_cast<int>(type::size);
#else
  using type = T;
  using mask = bool;
  static constexpr int lanes = 1;
#endif
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
