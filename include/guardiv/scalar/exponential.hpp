#pragma once

#include <guardiv/core/abi.hpp>
#include <guardiv/scalar/lane.hpp>

// An exponential and a logarithm with the same bits everywhere. The C library's differ between
// systems, and xsimd's fuse their products on some instruction sets only.

namespace guardiv::detail::inline GUARDIV_ABI {

/// a·b + c, with the product rounded too.
struct unfused_step {
  template <class V>
  GUARDIV_INLINE V operator()(const V& a, const V& b, const V& c) const {
    return opaque(opaque(a * b) + c);
  }
};

struct fused_step {
  template <class V>
  GUARDIV_INLINE V operator()(const V& a, const V& b, const V& c) const {
    return multiply_add(a, b, c);
  }
};

/// For floats, whose product a double holds. The sum is rounded twice.
struct double_step {
  template <class V>
  GUARDIV_INLINE V operator()(const V& a, const V& b, const V& c) const {
    return opaque(narrowed(widened<double>(a) * widened<double>(b) + widened<double>(c)));
  }
};

/// c0 + x·(c1 + x·(...)), with `step` as the multiply-add.
template <class Step, class V, class T, class... Rest>
GUARDIV_INLINE V polynomial(const Step& step, const V& x, T first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) return V(first);
  if constexpr (sizeof...(Rest) != 0) return step(polynomial(step, x, rest...), x, V(first));
}

/// e^x as 2^k times a factor near 1. The last bits of `rounded` are the biased exponent of 2^k.
template <class V>
struct exponential_parts {
  V rounded;
  V factor;
};

template <class V, class Step>
GUARDIV_INLINE exponential_parts<V> split_exponential(const Step& step, const V& x) {
  using T = lane_t<V>;
  using format = format_t<T>;
  constexpr bool single = sizeof(T) == 4;
  // x is k·ln 2 + r. Adding this number rounds to k.
  constexpr T rounder = T(1.5) * power_of_two<T>(format::fraction_bits) + format::bias;
  const V rounded = step(x, V(T(1.4426950408889634)), V(rounder));
  const V k = opaque(rounded - V(rounder));
  // The first part of ln 2 is short enough that its product is exact.
  const V rough = step(k, V(T(single ? -0x1.62ep-1 : -0x1.62e42feep-1)), x);
  const V r = step(k, V(T(single ? -3.1946184945309415e-5 : -1.9082149292705877e-10)), rough);
  if constexpr (single) {
    // The coefficients minimise the greatest relative error.
    return {rounded, polynomial(step, r, 1.0F, 0.9999997F, 0.49999148F, 0.16667637F, 0.041898098F,
                                0.008290283F)};
  } else {
    // e^r is 1 + r + r²·q, and q is interpolated at Chebyshev's nodes. Its even and odd terms are
    // two chains, since one would be too long for the processor to overlap with the next.
    const V square = opaque(r * r);
    const V even =
        polynomial(step, square, 0.5000000000000001, 0.04166666666662413, 0.0013888888917213717,
                   2.4801521295954376e-05, 2.7620088445409746e-07);
    const V odd = polynomial(step, square, 0.16666666666666669, 0.008333333333330062,
                             0.00019841269863053618, 2.7557268459997064e-06, 2.510038549551032e-08);
    return {rounded, opaque(V(1) + step(step(odd, r, even), square, r))};
  }
}

template <class V, class Step>
GUARDIV_INLINE V exponential_by(const Step& step, const V& x) {
  using T = lane_t<V>;
  // At the floor, the biased exponent is 0.
  auto parts = split_exponential(step, at_least(x, V(T(sizeof(T) == 4 ? -88 : -709))));
  const V power =
      reinterpret<T>(reinterpret<uint_like<T>>(parts.rounded) << format_t<T>::fraction_bits);
  return opaque(power * parts.factor);
}

/// `f(step)` with the multiply-add of an exponential. The steps of a float are fused. Taking each
/// in `double` gives the same at every input up to 0, which tests/exhaustive.cpp shows.
template <class V, class F>
GUARDIV_INLINE V with_step(const F& f) {
  if constexpr (sizeof(lane_t<V>) == 8) {
    return f(unfused_step{});
  } else {
    return __builtin_expect(can_fuse(), 1) ? f(fused_step{}) : f(double_step{});
  }
}

/// e^x for x up to 0, within 4·u of itself or the least normal number. NaN gives NaN, and 0
/// gives 1.
template <class V>
GUARDIV_INLINE V exponential(const V& x) {
  return with_step<V>([&](const auto& step) GUARDIV_ALWAYS { return exponential_by(step, x); });
}

/// ln(x / 2^shift) for a normal x above 0, within 4·u of itself. NaN gives NaN.
template <class V>
GUARDIV_INLINE V logarithm(const V& x, const V& shift = V(0)) {
  using T = lane_t<V>;
  using U = uint_lanes<V>;
  using format = format_t<T>;
  constexpr bool single = sizeof(T) == 4;
  constexpr int places = format::fraction_bits;
  // x is m·2^e with m from √½ to √2, and ln m is 2·atanh((m - 1) / (m + 1)).
  constexpr auto one = format::power_of_two(0),
                 least = bit_cast<uint_like<T>>(T(0.7071067811865476));
  const U bits = reinterpret<uint_like<T>>(x) + U(one - least);
  const V m = reinterpret<T>((bits & U(format::fraction)) + U(least));
  const V biased = reinterpret<T>((bits >> places) ^ U(format::power_of_two(places)));
  constexpr T offset = power_of_two<T>(places) + format::bias;
  const V e = opaque(biased - V(offset)) - shift;
  const V s = quotient(m - V(1), m + V(1));
  const V square = opaque(s * s);
  V tail;
  if constexpr (single) {
    tail = polynomial(unfused_step{}, square, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
  } else {
    tail = polynomial(unfused_step{}, square, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11,
                      2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21);
  }
  const V rest = opaque(opaque(s * square) * tail) +
                 opaque(e * V(T(single ? 3.1946184945309415e-5 : 1.9082149292705877e-10)));
  return select(nan_lanes(x), x,
                opaque(e * V(T(single ? 0x1.62ep-1 : 0x1.62e42feep-1))) + ((s + s) + rest));
}

/// ln(1 + x) for a finite x of at least 0, with the digits of a tiny x.
template <class V>
GUARDIV_INLINE V logarithm_of_one_plus(const V& x) {
  const V sum = opaque(V(1) + x);
  return logarithm(sum) + quotient(x - opaque(sum - V(1)), sum);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
