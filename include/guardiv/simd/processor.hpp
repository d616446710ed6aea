#pragma once

#include <guardiv/simd/arch.hpp>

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

/// The x86-64 level, as in -march=x86-64-v3: 3, 4, or else 1.
inline int x86_level() {
#if defined(__x86_64__)
  // The compiler's own test knows what the operating system has enabled, but Clang 14 cannot ask it
  // about every feature. Those are read here, without <cpuid.h>, whose macros break <intrin.h>.
  const auto has = [](unsigned leaf, unsigned wanted) {
    [[maybe_unused]] unsigned b = 0, c = 0, d = 0;
    __asm__("cpuid" : "+a"(leaf), "=b"(b), "+c"(c), "=d"(d));
    return (c & wanted) == wanted;
  };
  // The bits of ECX in leaf 1, and in the first extended leaf. Every x86-64 processor has both.
  constexpr unsigned sse3 = 1, ssse3 = 1 << 9, fma = 1 << 12, cmpxchg16b = 1 << 13,
                     sse4_1 = 1 << 19, sse4_2 = 1 << 20, movbe = 1 << 22, popcnt = 1 << 23,
                     osxsave = 1 << 27, f16c = 1 << 29;
  constexpr unsigned extended = 0x80000001, lahf = 1, lzcnt = 1 << 5;
  __builtin_cpu_init();
  const bool v2 =
      has(1, sse3 | ssse3 | sse4_1 | sse4_2 | popcnt | cmpxchg16b) && has(extended, lahf);
  const bool v3 = __builtin_cpu_supports("avx") && __builtin_cpu_supports("avx2") &&
                  __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                  has(1, fma | f16c | movbe | osxsave) && has(extended, lzcnt);
  const bool v4 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
  if (v2 && v3) return v4 ? 4 : 3;
#endif
  return 1;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
