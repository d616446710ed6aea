#pragma once

#include <guardiv/simd/arch.hpp>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

// What the processor that is running the program can do.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Whether stores around the cache pay. On Skylake servers they are the slower kind.
inline bool streaming_pays() {
#if GUARDIV_SIMD_X86
  return !__builtin_cpu_is("skylake-avx512") && !__builtin_cpu_is("cascadelake") &&
         !__builtin_cpu_is("cooperlake");
#else
  return false;
#endif
}

/// Whether one core gets more from main memory by reading several distant places in turn. Zen 2,
/// Zen 3 and Skylake do; Zen 4 and later, the AMD processors with AVX-512, do not.
inline bool interleaving_pays() {
#if GUARDIV_SIMD_X86
  return !(__builtin_cpu_is("amd") && __builtin_cpu_supports("avx512f"));
#else
  return false;
#endif
}

/// The x86-64 level, as in -march=x86-64-v3: 3, 4, or else 1.
inline int x86_level() {
#if defined(__x86_64__)
  // The compiler's own test knows what the operating system has enabled, but Clang 14 cannot ask it
  // about every feature.
  const auto has = [](unsigned leaf, unsigned wanted) {
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __get_cpuid(leaf, &a, &b, &c, &d) != 0 && (c & wanted) == wanted;
  };
  __builtin_cpu_init();
  const bool v2 =
      has(1, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B) &&
      has(0x80000001, bit_LAHF_LM);
  const bool v3 = __builtin_cpu_supports("avx") && __builtin_cpu_supports("avx2") &&
                  __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                  has(1, bit_FMA | bit_F16C | bit_MOVBE | bit_OSXSAVE) &&
                  has(0x80000001, bit_LZCNT);
  const bool v4 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
  if (v2 && v3) return v4 ? 4 : 3;
#endif
  return 1;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
