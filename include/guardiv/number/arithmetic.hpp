#pragma once

#include <guardiv/number/bits.hpp>

// Products, quotients and roots that are rounded once, whatever the compiler's flags. Device code
// names its instructions, since nvcc's flags would make them estimates, fuse them or flush their
// operands.

namespace guardiv::detail {

#if defined(__CUDA_ARCH__)

/// x + -0. An empty statement would not do, since PTX is compiled again, and only an instruction
/// that names its rounding is never fused.
template <std::floating_point T>
__device__ T device_plus_nothing(T x) {
  if constexpr (sizeof(T) == 4) asm("add.rn.f32 %0, %0, 0f80000000;" : "+f"(x));
  if constexpr (sizeof(T) == 8) asm("add.rn.f64 %0, %0, 0d8000000000000000;" : "+d"(x));
  return x;
}

template <std::floating_point T>
__device__ T device_product(T a, T b) {
  if constexpr (sizeof(T) == 4) asm("mul.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  if constexpr (sizeof(T) == 8) asm("mul.rn.f64 %0, %0, %1;" : "+d"(a) : "d"(b));
  return a;
}

template <std::floating_point T>
__device__ T device_quotient(T a, T b) {
  if constexpr (sizeof(T) == 4) asm("div.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  if constexpr (sizeof(T) == 8) asm("div.rn.f64 %0, %0, %1;" : "+d"(a) : "d"(b));
  return a;
}

__device__ inline double device_convert(float x) {
  double wide;
  asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(x));
  return wide;
}

__device__ inline float device_convert(double x) {
  float narrow;
  asm("cvt.rn.f32.f64 %0, %1;" : "=f"(narrow) : "d"(x));
  return narrow;
}

__device__ inline float device_truncate(float x) {
  asm("cvt.rzi.f32.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ inline float device_from_half(std::uint16_t bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

template <class Format>
__device__ std::uint16_t device_narrow(float x) {
  std::uint16_t bits;
  if constexpr (Format::bias == 15) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  if constexpr (Format::bias != 15) asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

template <std::floating_point T>
__device__ T device_square_root(T x) {
  if constexpr (sizeof(T) == 4) asm("sqrt.rn.f32 %0, %0;" : "+f"(x));
  if constexpr (sizeof(T) == 8) asm("sqrt.rn.f64 %0, %0;" : "+d"(x));
  return x;
}

#endif

/// Hides where a value came from. That stops the compiler from fusing a product into a sum, which
/// changes bits, and from dropping the select before a guarded division, which raises flags.
template <class T>
requires std::is_arithmetic_v<T> GUARDIV_INLINE constexpr T opaque(T x) {
  if constexpr (std::floating_point<T>) {
#if defined(__CUDA_ARCH__)
    if (!__builtin_is_constant_evaluated()) return device_plus_nothing(x);
#else
    if (!__builtin_is_constant_evaluated()) __asm__("" : "+" GUARDIV_FLOAT_PLACE(x));
#endif
  }
  return x;
}

/// a · b, which no later addition fuses with. `opaque` would do, but it stops the compiler from
/// vectorizing the caller's loop. So the product is fused with -0 first, which changes no value and
/// costs no more than a multiplication.
template <class T>
requires std::is_arithmetic_v<T> GUARDIV_INLINE constexpr auto product(T a, T b) {
  if constexpr (std::floating_point<T>) {
    if (!__builtin_is_constant_evaluated()) {
#if defined(__CUDA_ARCH__)
      return device_product(a, b);
#elif GUARDIV_FAST_MATH
      return opaque(a * b);
#elif defined(__clang__) && (defined(__FMA__) || defined(__FMA4__) || !defined(__x86_64__))
      return a * b + opaque(-T{0});  // Clang would drop a -0 that it could see.
#elif defined(__FP_FAST_FMA)
      if constexpr (sizeof(T) == 4) return __builtin_fmaf(a, b, -0.0F);
      if constexpr (sizeof(T) == 8) return __builtin_fma(a, b, -0.0);
#endif
    }
  }
  return a * b;
}

template <std::floating_point T>
GUARDIV_INLINE constexpr T quotient(T a, T b) {
#if defined(__CUDA_ARCH__)
  if (!__builtin_is_constant_evaluated()) return device_quotient(a, b);
#endif
  return a / b;
}

template <std::floating_point T>
GUARDIV_INLINE constexpr T square_root(T x) {
#if defined(__CUDA_ARCH__)
  return device_square_root(x);
#else
  if constexpr (sizeof(T) == 4) return __builtin_sqrtf(x);
  if constexpr (sizeof(T) == 8) return __builtin_sqrt(x);
#endif
}

#if defined(__CUDA_ARCH__) || defined(__FMA__) || defined(__aarch64__) || defined(__FP_FAST_FMAF)
#define GUARDIV_ALWAYS_FUSES 1
#else
#define GUARDIV_ALWAYS_FUSES 0
#endif

/// Whether the processor has a fused multiply-add, in a build that cannot count on one.
GUARDIV_INLINE bool can_fuse() {
#if !GUARDIV_ALWAYS_FUSES && defined(__x86_64__)
  return __builtin_cpu_supports("fma");
#else
  return GUARDIV_ALWAYS_FUSES;
#endif
}

/// a·b + c, rounded once. Only where `can_fuse`.
GUARDIV_INLINE float multiply_add(float a, float b, float c) {
#if defined(__CUDA_ARCH__)
  asm("fma.rn.f32 %0, %0, %1, %2;" : "+f"(a) : "f"(b), "f"(c));
  return a;
#elif defined(__x86_64__)
  __asm__("vfmadd213ss {%2, %1, %0|%0, %1, %2}" : "+x"(a) : "x"(b), "x"(c));
  return a;
#else
  return __builtin_fmaf(a, b, c);
#endif
}

/// Whether this thread's arithmetic takes subnormal operands for 0, as it does in a program that
/// was linked with -ffast-math.
GUARDIV_INLINE constexpr bool flushes_subnormals() {
#if !defined(__CUDA_ARCH__)
  if (!__builtin_is_constant_evaluated()) {
    // Volatile, so that the question is asked again after the mode may have changed.
    return [](float least) GUARDIV_ALWAYS {
      __asm__ volatile("" : "+" GUARDIV_FLOAT_PLACE(least));
      return !(least > 0);
    }(0x1p-149F);
  }
#endif
  return false;
}

}  // namespace guardiv::detail
