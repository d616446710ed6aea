#pragma once

#include <guardiv/simd/convert.hpp>
#include <guardiv/simd/pack.hpp>

// The operations of scalar/lane.hpp on packs.

GUARDIV_BEGIN_INTRINSICS
namespace guardiv::detail::inline GUARDIV_ABI {

template <class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<T, Arch, I...> opaque(const registers<T, Arch, I...>& x) {
  return {opaque_register(x.parts[I])...};
}

/// The division instruction itself: under -ffast-math, and in xsimd on Arm, `/` is an estimate.
template <class R>
GUARDIV_LOOP_INLINE R divide_register(R a, R b) {
  [[maybe_unused]] constexpr bool single = std::same_as<raw_lane<R>, float>;
#if GUARDIV_SIMD_X86 && defined(__AVX__)
  R q;
  if constexpr (single) {
    __asm__("vdivps {%2, %1, %0|%0, %1, %2}"
            : "=" GUARDIV_VECTOR_REGISTER(q)
            : GUARDIV_VECTOR_REGISTER(a), GUARDIV_VECTOR_REGISTER(b));
  } else {
    __asm__("vdivpd {%2, %1, %0|%0, %1, %2}"
            : "=" GUARDIV_VECTOR_REGISTER(q)
            : GUARDIV_VECTOR_REGISTER(a), GUARDIV_VECTOR_REGISTER(b));
  }
  return q;
#elif GUARDIV_SIMD_X86
  if constexpr (single) {
    __asm__("divps {%1, %0|%0, %1}" : "+x"(a) : "x"(b));
  } else {
    __asm__("divpd {%1, %0|%0, %1}" : "+x"(a) : "x"(b));
  }
  return a;
#elif GUARDIV_SIMD_NEON
  if constexpr (single) {
    __asm__("fdiv %0.4s, %0.4s, %1.4s" : "+w"(a) : "w"(b));
  } else {
    __asm__("fdiv %0.2d, %0.2d, %1.2d" : "+w"(a) : "w"(b));
  }
  return a;
#else
  return R{opaque(opaque(a[0]) / opaque(b[0]))};
#endif
}

template <class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<T, Arch, I...> quotient(const registers<T, Arch, I...>& a,
                                                      const registers<T, Arch, I...>& b) {
  return {divide_register(a.parts[I], b.parts[I])...};
}

template <class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<T, Arch, I...> where_negative(const registers<T, Arch, I...>& x,
                                                            const registers<T, Arch, I...>& a,
                                                            const registers<T, Arch, I...>& b) {
  using V = registers<T, Arch, I...>;
  if constexpr (GUARDIV_SIMD_AVX2 && sizeof(typename V::part) == 32 && sizeof(T) >= 4) {
    // These blends look at nothing but the signs of their mask.
    return select(typename V::mask{{x.to_batch(x.parts[I]).data...}}, a, b);
  } else {
    return select(V(0) > x, a, b);
  }
}

/// Of integer lanes; or, given a `Word`, of each piece of that type.
template <class Word = void, class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<T, Arch, I...> maximum(const registers<T, Arch, I...>& a,
                                                     const registers<T, Arch, I...>& b) {
  using W = std::conditional_t<std::is_void_v<Word>, T, Word>;
  const auto larger = [](auto x, auto y) GUARDIV_LOOP { return as_lanes<T>(x > y ? x : y); };
  return {larger(as_lanes<W>(a.parts[I]), as_lanes<W>(b.parts[I]))...};
}

template <class Word = void, class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<T, Arch, I...> minimum(const registers<T, Arch, I...>& a,
                                                     const registers<T, Arch, I...>& b) {
  using W = std::conditional_t<std::is_void_v<Word>, T, Word>;
  const auto smaller = [](auto x, auto y) GUARDIV_LOOP { return as_lanes<T>(x < y ? x : y); };
  return {smaller(as_lanes<W>(a.parts[I]), as_lanes<W>(b.parts[I]))...};
}

template <class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<T, Arch, I...> at_least(const registers<T, Arch, I...>& x,
                                                      const registers<T, Arch, I...>& floor) {
  // Hiding the floor keeps the compiler to its one instruction for this.
  const auto raise = [](auto a, auto b) GUARDIV_LOOP { return b > a ? b : a; };
  return {raise(x.parts[I], opaque_register(floor.parts[I]))...};
}

template <class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<T, Arch, I...> at_most(const registers<T, Arch, I...>& x,
                                                     const registers<T, Arch, I...>& ceiling) {
  const auto lower = [](auto a, auto b) GUARDIV_LOOP { return b < a ? b : a; };
  return {lower(x.parts[I], opaque_register(ceiling.parts[I]))...};
}

template <class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<T, Arch, I...> square_root(const registers<T, Arch, I...>& x) {
#if GUARDIV_SIMD_NEON
  // xsimd's root of floats is an estimate there.
  if constexpr (std::same_as<T, float>) return {vsqrtq_f32(x.parts[I])...};
#endif
#if GUARDIV_SIMD
  return {x.from_batch(xsimd::sqrt(x.to_batch(x.parts[I])))...};
#else
  return {x.from_batch(square_root(x.parts[I][0]))...};
#endif
}

/// For magnitudes up to 2^digits.
template <class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<T, Arch, I...> truncate(const registers<T, Arch, I...>& x) {
#if GUARDIV_SIMD
  return {x.from_batch(xsimd::trunc(x.to_batch(x.parts[I])))...};
#else
  return {x.from_batch(truncate(x.parts[I][0]))...};
#endif
}

/// The instruction itself, which a build with no flags can then use where the processor has it.
template <class R>
GUARDIV_LOOP_INLINE R multiply_add_register(R a, R b, R c) {
#if GUARDIV_SIMD_X86 && defined(__FMA__)
  if constexpr (sizeof a == 16) return _mm_fmadd_ps(a, b, c);
  if constexpr (sizeof a == 32) return _mm256_fmadd_ps(a, b, c);
  if constexpr (sizeof a == 64) return _mm512_fmadd_ps(a, b, c);
#elif GUARDIV_SIMD_X86
  __asm__("vfmadd213ps {%2, %1, %0|%0, %1, %2}" : "+x"(a) : "x"(b), "xm"(c));
  return a;
#elif GUARDIV_SIMD_NEON
  return vfmaq_f32(c, a, b);
#else
  return R{multiply_add(a[0], b[0], c[0])};
#endif
}

template <class Arch, int... I>
GUARDIV_LOOP_INLINE registers<float, Arch, I...> multiply_add(
    const registers<float, Arch, I...>& a, const registers<float, Arch, I...>& b,
    const registers<float, Arch, I...>& c) {
  return {multiply_add_register(a.parts[I], b.parts[I], c.parts[I])...};
}

template <class Arch, int... I>
GUARDIV_LOOP_INLINE auto narrowed(const registers<double, Arch, I...>& x) {
  const raw<float, register_of<double, Arch>::lanes> parts[] = {cast_lanes<float>(x.parts[I])...};
  return bit_cast<rebind_t<float, registers<double, Arch, I...>>>(parts);
}

/// xsimd's fnma is not fused everywhere. Compilers vectorize this loop where it is.
template <class R>
GUARDIV_LOOP_INLINE R residual_register(R a, R q, R b) {
  GUARDIV_UNROLL
  for (int i = 0; i < raw_size<R>; ++i) a[i] = residual(a[i], q[i], b[i]);
  return a;
}

template <class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<T, Arch, I...> residual(const registers<T, Arch, I...>& a,
                                                      const registers<T, Arch, I...>& q,
                                                      const registers<T, Arch, I...>& b) {
  return {residual_register(a.parts[I], q.parts[I], b.parts[I])...};
}

template <class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<uint_like<T>, Arch, I...> integer_magnitude(
    const registers<T, Arch, I...>& x) {
#if GUARDIV_SIMD
  if constexpr (std::same_as<T, std::int64_t> && GUARDIV_SIMD_AVX2 && !GUARDIV_SIMD_AVX512) {
    // xsimd takes these half a register at a time.
    const registers<std::uint64_t, Arch, I...> signs{as_lanes<std::uint64_t>(x.parts[I] < 0)...};
    return (reinterpret<std::uint64_t>(x) ^ signs) - signs;
  }
  return {as_lanes<uint_like<T>>(x.from_batch(xsimd::abs(x.to_batch(x.parts[I]))))...};
#else
  return {raw<uint_like<T>, 1>{unsigned_abs(x.parts[I][0])}...};
#endif
}

template <class R>
GUARDIV_LOOP_INLINE R multiply_high_register(R a, R b) {
  using T = raw_lane<R>;
#if GUARDIV_SIMD_X86
  const auto multiply = [](auto x, auto y) GUARDIV_LOOP {
    const auto u = as_lanes<long long>(x);
    const auto v = as_lanes<long long>(y);
    constexpr bool words = sizeof(T) == 2;
    if constexpr (sizeof u == 16) return words ? _mm_mulhi_epu16(u, v) : _mm_mul_epu32(u, v);
    if constexpr (sizeof u == 32) return words ? _mm256_mulhi_epu16(u, v) : _mm256_mul_epu32(u, v);
    if constexpr (sizeof u == 64) return words ? _mm512_mulhi_epu16(u, v) : _mm512_mul_epu32(u, v);
  };
  if constexpr (sizeof(T) == 2) {
    return as_lanes<T>(multiply(a, b));
  } else if constexpr (sizeof(T) == 8) {
    // Long multiplication in digits of 32 bits.
    const auto digits = [&](R x, R y) GUARDIV_LOOP { return as_lanes<T>(multiply(x, y)); };
    const R first = digits(a >> 32, b) + (digits(a, b) >> 32);
    const R second = digits(a, b >> 32) + (first & 0xFFFFFFFF);
    return digits(a >> 32, b >> 32) + (first >> 32) + (second >> 32);
  } else {
    constexpr int w = raw_size<R>;
    const auto even = as_lanes<std::uint64_t>(multiply(a, b)) >> 32;
    const auto odd = multiply(as_lanes<std::uint64_t>(a) >> 32, as_lanes<std::uint64_t>(b) >> 32);
    return shuffle<w>(as_lanes<T>(even), as_lanes<T>(odd), [](int i) { return i + i % 2 * w; });
  }
#elif GUARDIV_SIMD_NEON
  if constexpr (sizeof(T) == 2) {
    return vuzp2q_u16(vreinterpretq_u16_u32(vmull_u16(vget_low_u16(a), vget_low_u16(b))),
                      vreinterpretq_u16_u32(vmull_high_u16(a, b)));
  } else {
    return vuzp2q_u32(vreinterpretq_u32_u64(vmull_u32(vget_low_u32(a), vget_low_u32(b))),
                      vreinterpretq_u32_u64(vmull_high_u32(a, b)));
  }
#else
  return R{multiply_high<T>(a[0], b[0])};
#endif
}

/// For unsigned lanes of 16 or 32 bits, and on x86-64 of 64.
template <class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<T, Arch, I...> multiply_high(const registers<T, Arch, I...>& a,
                                                           const registers<T, Arch, I...>& b) {
  return {multiply_high_register(a.parts[I], b.parts[I])...};
}

template <class V, class To, class Arch, int... J>
GUARDIV_LOOP_INLINE registers<To, Arch, J...> widened_to(const V& x,
                                                         registers<To, Arch, J...>* /*type*/) {
  constexpr int w = register_of<To, Arch>::lanes;
  return {cast_lanes<To>(lanes_from<J * w % V::width, w>(x.parts[J * w / V::width]))...};
}

template <class To, class T, class Arch, int... I>
GUARDIV_LOOP_INLINE rebind_t<To, registers<T, Arch, I...>> widened(
    const registers<T, Arch, I...>& x) {
  if constexpr (std::same_as<To, T>) {
    return x;
  } else {
    return widened_to(x, static_cast<rebind_t<To, registers<T, Arch, I...>>*>(nullptr));
  }
}

template <floating To, class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<T, Arch, I...> rounded_as(const registers<T, Arch, I...>& x) {
  return {opaque_register(from_storage<T, To>(to_storage<To>(x.parts[I])))...};
}

/// Whole numbers in floating lanes as one register of 32-bit integers. Doubles wrap.
template <class To, class T, class Arch, int... I>
GUARDIV_LOOP_INLINE single<To, Arch> to_integers(const registers<T, Arch, I...>& x) {
  if constexpr (sizeof(T) == sizeof(To)) {
    return {cast_lanes<To>(x.parts[0])};
  } else if constexpr (sizeof...(I) == 1) {
    return {wrap_to_integer<To>(x.parts[0])};
  } else {
    // Picking within 128-bit lanes first, and ordering those after, takes one shuffle less.
    constexpr int w = register_of<To, Arch>::lanes;
    const auto pairs = as_lanes<double>(
        opaque_register(shuffle<w>(as_lanes<float>(x.parts[I] + 0x1.8p52)...,
                                   [](int j) { return j / 4 * 4 + j % 2 * 2 + j / 2 % 2 * w; })));
    return {as_lanes<To>(
        shuffle<w / 2>(pairs, pairs, [](int j) { return 2 * j % (w / 2) + 4 * j / w; }))};
  }
}

/// Where a user's `test` holds. It sees whole batches if `Batches`, and else one lane at a time.
template <bool Batches, class Test, class T, class Arch>
GUARDIV_LOOP_INLINE typename single<T, Arch>::mask test_lanes(const Test& test,
                                                              const single<T, Arch>& x) {
  using I = single<int_like<T>, Arch>;
  if constexpr (Batches) {
    return {{mask_cast<int_like<T>, Arch>(test(x.to_batch(x.parts[0])))}};
  } else {
    I flags(0);
    for (int i = 0; i < x.width; ++i) flags.parts[0][i] = test(x.parts[0][i]) ? 1 : 0;
    return flags > I(0);
  }
}

/// `q`, with a user's `replace(a, d)` in the `chosen` lanes.
template <bool Batches, class Replace, class T, class Arch>
GUARDIV_LOOP_INLINE single<T, Arch> replace_lanes(const typename single<T, Arch>::mask& chosen,
                                                  single<T, Arch> q, const Replace& replace,
                                                  const single<T, Arch>& a,
                                                  const single<T, Arch>& d) {
  using I = single<int_like<T>, Arch>;
  if constexpr (Batches) {
    const auto replaced = replace(a.to_batch(a.parts[0]), d.to_batch(d.parts[0]));
    return select(chosen, single<T, Arch>{q.from_batch(replaced)}, q);
  } else {
    const I flags = select(chosen, I(1), I(0));
    for (int i = 0; i < q.width; ++i) {
      if (flags.parts[0][i] != 0) q.parts[0][i] = replace(a.parts[0][i], d.parts[0][i]);
    }
    return q;
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
GUARDIV_END_INTRINSICS
