#pragma once

#if defined(_MSC_VER) && !defined(__clang__)
#error "guardiv does not support MSVC's own compiler: use MinGW's GCC or Clang."
#elif __cplusplus < 202002L
#error "guardiv needs C++20: compile with -std=c++20 or later."
#elif !defined(__SIZEOF_INT128__)
#error "guardiv needs 128-bit integers, which this target lacks: build for 64 bits or for wasm32."
#else
#define GUARDIV_SUPPORTED
#endif
#if !defined(GUARDIV_SUPPORTED)
// A compiler goes on after an error, for thousands of lines, but not after a missing file.
#include <guardiv stops here>
#endif

#if defined(__CUDACC__)
#define GUARDIV_HOST_DEVICE __host__ __device__
#else
#define GUARDIV_HOST_DEVICE
#endif

// Before a template for host and device that host code gives a function of its own.
#if defined(__NVCC__)
#define GUARDIV_CALLS_EITHER _Pragma("nv_exec_check_disable")
#else
#define GUARDIV_CALLS_EITHER
#endif

// A force-inlined function has no copy of its own, so the linker cannot hand a copy built with wide
// instructions to a file built without them.
#define GUARDIV_ALWAYS __attribute__((always_inline))
#define GUARDIV_INLINE GUARDIV_ALWAYS GUARDIV_HOST_DEVICE inline
#define GUARDIV_HOST_INLINE GUARDIV_ALWAYS inline
#define GUARDIV_NOINLINE __attribute__((noinline))
// What seldom runs is built to be small.
#define GUARDIV_COLD __attribute__((noinline, cold))

// The parts of a loop are in the namespace GUARDIV_ABI, and are inlined for speed alone. With no
// optimizer to share their stack slots, that would make frames of hundreds of kilobytes. GCC would
// optimize each part again in every part around it, so there the whole takes them in at once.
#if (defined(__OPTIMIZE__) && (defined(__clang__) || defined(__CUDACC__))) || \
    (defined(__CUDA_ARCH__) && !defined(__CUDACC_DEBUG__))
#define GUARDIV_LOOP GUARDIV_ALWAYS
#define GUARDIV_WHOLE
#elif defined(__OPTIMIZE__)
#define GUARDIV_LOOP __attribute__((noclone))  // A clone would stop the flattening.
#define GUARDIV_WHOLE __attribute__((flatten))
#else
#define GUARDIV_LOOP
#define GUARDIV_WHOLE
#endif
#define GUARDIV_LOOP_INLINE GUARDIV_LOOP inline
// The same for what is in math/, which is device code too.
#define GUARDIV_MATH GUARDIV_LOOP GUARDIV_HOST_DEVICE inline

#if defined(__CUDA_ARCH__)
#define GUARDIV_UNROLL _Pragma("unroll")
#define GUARDIV_NO_UNROLL _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define GUARDIV_UNROLL
#define GUARDIV_NO_UNROLL
#else
#define GUARDIV_NO_UNROLL _Pragma("GCC unroll 1")
#define GUARDIV_UNROLL _Pragma("GCC unroll 32")
#endif

// Where inline assembly takes a floating number.
#if defined(__x86_64__)
#define GUARDIV_FLOAT_PLACE "x"
#elif defined(__aarch64__)
#define GUARDIV_FLOAT_PLACE "w"
#elif defined(__wasm__)
#define GUARDIV_FLOAT_PLACE "r"
#else
#define GUARDIV_FLOAT_PLACE "m"
#endif

// nvcc cannot read xsimd's headers.
#if defined(GUARDIV_NO_SIMD) || defined(__NVCC__) || \
    !((defined(__x86_64__) && defined(__SSE2__)) || (defined(__aarch64__) && defined(__ARM_NEON)))
#define GUARDIV_SIMD_X86 0
#define GUARDIV_SIMD_NEON 0
#elif defined(__x86_64__)
#define GUARDIV_SIMD_X86 1
#define GUARDIV_SIMD_NEON 0
#else
#define GUARDIV_SIMD_X86 0
#define GUARDIV_SIMD_NEON 1
#endif
#define GUARDIV_SIMD (GUARDIV_SIMD_X86 || GUARDIV_SIMD_NEON)

// Whether this file takes its kernels from guardiv::dispatch.
#if defined(GUARDIV_DISPATCH) && defined(__x86_64__) && !defined(GUARDIV_NO_SIMD)
#define GUARDIV_DISPATCHES 1
#else
#define GUARDIV_DISPATCHES 0
#endif

// Whether the compiler may rewrite floating arithmetic. Such a file shares no code with others.
#if defined(GUARDIV_FAST_MATH)
#elif defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || \
    (defined(__GCC_IEC_559) && __GCC_IEC_559 == 0)
#define GUARDIV_FAST_MATH 1
#else
#define GUARDIV_FAST_MATH 0
#if defined(__clang__) && !defined(__CUDACC__)
// Clang has no macro for the parts of -ffast-math, but refuses this pragma under them.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma float_control(except, on, push)  // guardiv: with unsafe math, pass -DGUARDIV_FAST_MATH.
#pragma float_control(pop)
#pragma clang diagnostic pop
#endif
#endif

namespace guardiv {}
namespace gd = guardiv;
