#pragma once

#include <guardiv/core/config.hpp>

// GUARDIV_ABI names the inline namespace of all code that depends on the compiler's flags. The
// linker keeps one copy of each inline function, so two files may share a name only if the compiler
// was free to use the same instructions in both.

#define GUARDIV_PASTE(a, b, c, d, e, f, g, h, i, j) a##b##c##d##e##f##g##h##i##j
#define GUARDIV_JOIN(...) GUARDIV_PASTE(__VA_ARGS__)

// 1 for a macro that is defined as 1, 2 or 3, and else 0. The comma moves a 1 into second place.
#define GUARDIV_COMMA_1 ,
#define GUARDIV_COMMA_2 ,
#define GUARDIV_COMMA_3 ,
#define GUARDIV_SECOND_OF(first, second, ...) second
#define GUARDIV_SECOND(...) GUARDIV_SECOND_OF(__VA_ARGS__)
#define GUARDIV_BIT(value) GUARDIV_SECOND(GUARDIV_COMMA_##value 1, 0, 0)

// Four features as a hexadecimal digit, which keeps symbols short.
#define GUARDIV_DIGIT(a, b, c, d)                                                                  \
  GUARDIV_JOIN(GUARDIV_DIGIT_, GUARDIV_BIT(a), GUARDIV_BIT(b), GUARDIV_BIT(c), GUARDIV_BIT(d), , , \
               , , )
#define GUARDIV_DIGIT_0000 0
#define GUARDIV_DIGIT_0001 1
#define GUARDIV_DIGIT_0010 2
#define GUARDIV_DIGIT_0011 3
#define GUARDIV_DIGIT_0100 4
#define GUARDIV_DIGIT_0101 5
#define GUARDIV_DIGIT_0110 6
#define GUARDIV_DIGIT_0111 7
#define GUARDIV_DIGIT_1000 8
#define GUARDIV_DIGIT_1001 9
#define GUARDIV_DIGIT_1010 a
#define GUARDIV_DIGIT_1011 b
#define GUARDIV_DIGIT_1100 c
#define GUARDIV_DIGIT_1101 d
#define GUARDIV_DIGIT_1110 e
#define GUARDIV_DIGIT_1111 f

// The extensions that a compiler uses without being asked for an intrinsic.
#if defined(__x86_64__)
#define GUARDIV_ABI_FEATURES                                                                \
  GUARDIV_JOIN(                                                                             \
      GUARDIV_DIGIT(__SSE3__, __SSSE3__, __SSE4_1__, __SSE4_2__),                           \
      GUARDIV_DIGIT(__SSE4A__, __POPCNT__, __LZCNT__, __MOVBE__),                           \
      GUARDIV_DIGIT(__BMI__, __BMI2__, __TBM__, __ADX__),                                   \
      GUARDIV_DIGIT(__AVX__, __AVX2__, __FMA__, __FMA4__),                                  \
      GUARDIV_DIGIT(__F16C__, __XOP__, __GFNI__, __AVXVNNI__),                              \
      GUARDIV_DIGIT(__AVXIFMA__, __AVXVNNIINT8__, __AVXVNNIINT16__, __AVXNECONVERT__),      \
      GUARDIV_DIGIT(__AVX512F__, __AVX512CD__, __AVX512VL__, __AVX512BW__),                 \
      GUARDIV_DIGIT(__AVX512DQ__, __AVX512IFMA__, __AVX512VBMI__, __AVX512VBMI2__),         \
      GUARDIV_DIGIT(__AVX512VNNI__, __AVX512BITALG__, __AVX512VPOPCNTDQ__, __AVX512BF16__), \
      GUARDIV_DIGIT(__AVX512FP16__, __AVX10_2__, __APX_F__, __PRFCHW__))
#else
#define GUARDIV_ABI_FEATURES                                                                       \
  GUARDIV_JOIN(                                                                                    \
      GUARDIV_DIGIT(__ARM_FEATURE_FP16_SCALAR_ARITHMETIC, __ARM_FEATURE_FP16_VECTOR_ARITHMETIC,    \
                    __ARM_FEATURE_FP16_FML, __ARM_FEATURE_BF16_VECTOR_ARITHMETIC),                 \
      GUARDIV_DIGIT(__ARM_FEATURE_ATOMICS, __ARM_FEATURE_QRDMX, __ARM_FEATURE_DOTPROD,             \
                    __ARM_FEATURE_MATMUL_INT8),                                                    \
      GUARDIV_DIGIT(__ARM_FEATURE_COMPLEX, __ARM_FEATURE_JCVT, __ARM_FEATURE_FRINT,                \
                    __ARM_FEATURE_SHA3),                                                           \
      GUARDIV_DIGIT(__ARM_FEATURE_CRC32, __ARM_FEATURE_RCPC, __ARM_FEATURE_PAUTH,                  \
                    __ARM_FEATURE_MOPS),                                                           \
      GUARDIV_DIGIT(__ARM_FEATURE_CSSC, __ARM_FEATURE_SVE, __ARM_FEATURE_SVE2, __ARM_FEATURE_SME), \
      , , , , )
#endif

// A word for whoever reads a symbol; on Arm, the version and the length of SVE's registers.
#if defined(__AVX512F__)
#define GUARDIV_ABI_ISA avx512_
#elif defined(__AVX2__)
#define GUARDIV_ABI_ISA avx2_
#elif defined(__ARM_FEATURE_SVE_BITS)
#define GUARDIV_ABI_ISA GUARDIV_JOIN(arm, __ARM_ARCH, _sve, __ARM_FEATURE_SVE_BITS, _, , , , , )
#elif defined(__ARM_ARCH)
#define GUARDIV_ABI_ISA GUARDIV_JOIN(arm, __ARM_ARCH, _, , , , , , , )
#else
#define GUARDIV_ABI_ISA base_
#endif

#if !GUARDIV_SIMD && GUARDIV_DISPATCHES
#define GUARDIV_ABI_LANES _scalar_dispatch
#elif !GUARDIV_SIMD
#define GUARDIV_ABI_LANES _scalar
#elif defined(GUARDIV_KERNEL_LEVEL)
#define GUARDIV_ABI_LANES _kernels
#elif GUARDIV_DISPATCHES
#define GUARDIV_ABI_LANES _dispatch
#else
#define GUARDIV_ABI_LANES
#endif

#if GUARDIV_FAST_MATH
#define GUARDIV_ABI_MATH _fastmath
#else
#define GUARDIV_ABI_MATH
#endif

#if defined(__cpp_exceptions)
#define GUARDIV_ABI_ERRORS
#else
#define GUARDIV_ABI_ERRORS _abort
#endif

#define GUARDIV_ABI                                                                        \
  GUARDIV_JOIN(GUARDIV_ABI_ISA, GUARDIV_ABI_FEATURES, GUARDIV_ABI_LANES, GUARDIV_ABI_MATH, \
               GUARDIV_ABI_ERRORS, , , , , )

// Whether that is its name on x86-64 with no flags.
#if GUARDIV_SIMD_X86 && !GUARDIV_FAST_MATH && defined(__cpp_exceptions) && \
    GUARDIV_JOIN(0x, GUARDIV_ABI_FEATURES, , , , , , , , ) == 0
#define GUARDIV_ABI_IS_DEFAULT 1
#else
#define GUARDIV_ABI_IS_DEFAULT 0
#endif

#define GUARDIV_QUOTE(text) #text
#define GUARDIV_STRING(text) GUARDIV_QUOTE(text)

#if defined(__NVCC__)
#pragma nv_diag_suppress 2648  // It takes the tag of a member template for two.
#endif

// Does for a member of a value type, which is one type in every file, what the inline namespace
// does for a free function.
#define GUARDIV_TAGGED __attribute__((abi_tag(GUARDIV_STRING(GUARDIV_ABI))))
