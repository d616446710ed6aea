#pragma once

#include <guardiv/scalar/exponential.hpp>

// The functions of a formula, for any operand, with the same bits everywhere. u is the unit
// roundoff, and tests/exhaustive.cpp holds each bound at every float.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The nearest whole number, and of two the even one.
template <class V>
GUARDIV_INLINE V nearest_whole(const V& x) {
  const V whole_from(power_of_two<lane_t<V>>(format_t<lane_t<V>>::fraction_bits));
  const V size = opaque(absolute(x) + whole_from) - whole_from;
  return select(magnitude_key(whole_from) > magnitude_key(x), flip_sign(size, x), x);
}

template <class V>
GUARDIV_INLINE V whole_below(const V& x) {
  const V nearest = nearest_whole(x);
  return nearest - only_where(nearest > x, V(1));
}

template <class V, class Step>
GUARDIV_INLINE V any_exponential_by(const Step& step, const V& given) {
  using T = lane_t<V>;
  constexpr bool single = sizeof(T) == 4;
  const V most(T(single ? 89 : 710));
  V x = at_least(at_most(given, most), V(T(single ? -104 : -746)));
  // At one float, rounding twice shows. Its neighbour has the result that a fused step gives.
  if constexpr (std::same_as<Step, double_step>)
    x = select(x == V(0x1.800006p-23F), V(0x1.8p-23F), x);
  const auto parts = split_exponential(step, x);
  // 2^k may be out of range where the result is not, so it comes in two halves.
  using U = uint_lanes<V>;
  constexpr int places = format_t<T>::fraction_bits;
  const U both = reinterpret<uint_like<T>>(parts.rounded) + U(format_t<T>::bias), half = both >> 1;
  const V first = reinterpret<T>(half << places), second = reinterpret<T>((both - half) << places);
  return opaque(opaque(parts.factor * first) * second);
}

/// e^x, within 4·u of itself plus the least subnormal number.
template <class V>
GUARDIV_INLINE V any_exponential(const V& x) {
  return with_step<V>([&](const auto& step) GUARDIV_ALWAYS { return any_exponential_by(step, x); });
}

/// ln x, within 4·u of itself.
template <class V>
GUARDIV_INLINE V any_logarithm(const V& x) {
  using T = lane_t<V>;
  const auto subnormal = magnitude_key(V(limits<T>::min())) > magnitude_key(x);
  const V normal = opaque(absolute(x) * select(subnormal, V(T(0x1p64)), V(1)));
  const V result = logarithm(normal, only_where(subnormal, V(64)));
  const V special = select(sign_set(x), V(limits<T>::quiet_nan()), x);
  return select(magnitude_key(x) > int_lanes<V>(0),
                select(either(sign_set(x), unbounded_lanes(x)), special, result),
                V(limits<T>::negative_infinity()));
}

/// 1 / (1 + e^-x), within 6·u of itself or the least normal number.
template <class V>
GUARDIV_INLINE V logistic(const V& x) {
  const V e = exponential(flip_sign(absolute(x), V(-1)));
  return quotient(select(sign_set(x), e, V(1)), V(1) + e);
}

/// Within 6·u of itself.
template <class V>
GUARDIV_INLINE V hyperbolic_tangent(const V& x) {
  using T = lane_t<V>;
  const auto is_small = magnitude_key(V(T(0.55))) > magnitude_key(x);
  // Near 0, where 1 - e would cancel, it is a part of Lambert's continued fraction.
  const V size = only_where(is_small, absolute(x)), square = opaque(size * size);
  const auto in_square = [&](auto... terms) GUARDIV_ALWAYS {
    return polynomial(unfused_step{}, square, T(1), terms...);
  };
  V top, bottom;
  if constexpr (sizeof(T) == 4) {
    top = in_square(1.0F / 9, 1.0F / 945), bottom = in_square(4.0F / 9, 1.0F / 63);
  } else {
    top = in_square(7.0 / 51, 1.0 / 255, 2.0 / 69615, 1.0 / 34459425);
    bottom = in_square(8.0 / 17, 7.0 / 255, 4.0 / 9945, 1.0 / 765765);
  }
  const V e = exponential(opaque(absolute(x) * V(-2)));
  return flip_sign(
      quotient(select(is_small, opaque(size * top), V(1) - e), select(is_small, bottom, V(1) + e)),
      x);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
