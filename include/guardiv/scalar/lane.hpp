#pragma once

#include <guardiv/number/convert.hpp>

// The operations that guards, roundings and reductions are written in, on one lane. simd/pack.hpp
// overloads each for many lanes, so one definition serves scalars and every instruction set.

namespace guardiv::detail {

template <class V>
struct lane_traits {
  using type = V;
  template <class U>
  using rebind = U;
  static constexpr int size = 1;
};

template <class V>
using lane_t = typename lane_traits<V>::type;

/// As many lanes as `V`, of type `U`.
template <class U, class V>
using rebind_t = typename lane_traits<V>::template rebind<U>;

template <class V>
using int_lanes = rebind_t<int_like<lane_t<V>>, V>;
template <class V>
using uint_lanes = rebind_t<uint_like<lane_t<V>>, V>;

template <class T>
GUARDIV_INLINE constexpr T select(bool condition, T a, T b) {
  return condition ? a : b;
}

/// `x`, or else 0.
template <class T>
GUARDIV_INLINE constexpr T only_where(bool condition, T x) {
  return condition ? x : T{};
}

/// `a` where `x` is negative, and else `b`.
template <std::signed_integral T>
GUARDIV_INLINE constexpr T where_negative(T x, T a, T b) {
  return x < 0 ? a : b;
}

GUARDIV_INLINE constexpr bool any_lane(bool condition) { return condition; }

template <class Word = void, integer T>
GUARDIV_INLINE constexpr T maximum(T a, T b) {
  return greater(a, b);
}

template <class Word = void, integer T>
GUARDIV_INLINE constexpr T minimum(T a, T b) {
  return lesser(a, b);
}

/// The greater, or `x` if that is NaN.
template <std::floating_point T>
GUARDIV_INLINE constexpr T at_least(T x, T floor) {
  return floor > x ? floor : x;
}

/// Likewise the lesser.
template <std::floating_point T>
GUARDIV_INLINE constexpr T at_most(T x, T ceiling) {
  return ceiling < x ? ceiling : x;
}

/// The same bits as lanes of type `To`.
template <element To, element From>
GUARDIV_INLINE constexpr To reinterpret(From x) {
  return bit_cast<To>(x);
}

/// The same values in a type that holds them.
template <element To, element From>
GUARDIV_INLINE constexpr To widened(From x) {
  return convert<To>(x);
}

/// The nearest values of type `To`, in the same lanes.
template <floating To, std::floating_point T>
GUARDIV_INLINE constexpr T rounded_as(T x) {
  return convert<T>(convert<To>(x));
}

/// The nearest floats.
GUARDIV_INLINE constexpr float narrowed(double x) { return convert<float>(x); }

template <std::floating_point T>
GUARDIV_INLINE constexpr T truncate(T x) {
#if defined(__CUDA_ARCH__)
  if constexpr (sizeof(T) == 4) {
    if (!__builtin_is_constant_evaluated()) return device_truncate(x);
  }
#endif
  if (magnitude_bits(x) >= format_t<T>::power_of_two(format_t<T>::fraction_bits)) return x;
  const auto whole = static_cast<T>(static_cast<int_like<T>>(x));
  return bit_cast<T>(bit_cast<uint_like<T>>(whole) |
                     (bit_cast<uint_like<T>>(x) & format_t<T>::sign));
}

/// a - q * b, rounded once.
template <std::floating_point T>
GUARDIV_INLINE constexpr T residual(T a, T q, T b) {
  if constexpr (std::same_as<T, float>) {
#if defined(__CUDA_ARCH__)
    if (!__builtin_is_constant_evaluated()) return multiply_add(product(q, -1.0F), b, a);
#endif
    return __builtin_fmaf(-q, b, a);
  } else {
    return __builtin_fma(-q, b, a);
  }
}

/// The upper half of the full product.
template <std::unsigned_integral T>
GUARDIV_INLINE constexpr T multiply_high(T a, T b) {
  using wide = std::conditional_t<sizeof(T) == 8, uint128, std::uint64_t>;
  return static_cast<T>(wide{a} * b >> (8 * sizeof(T)));
}

template <integer T>
GUARDIV_INLINE constexpr uint_like<T> integer_magnitude(T x) {
  return unsigned_abs(x);
}

// What follows is built from the above, for one lane or many.

/// The bits of a floating value without its sign, which order magnitudes with NaN on top.
template <class V>
GUARDIV_INLINE constexpr int_lanes<V> magnitude_key(V x) {
  using I = int_like<lane_t<V>>;
  return reinterpret<I>(x) & int_lanes<V>(static_cast<I>(format_t<lane_t<V>>::magnitude));
}

template <class V>
GUARDIV_INLINE constexpr V absolute(V x) {
  return reinterpret<lane_t<V>>(magnitude_key(x));
}

/// `x` with its sign flipped where `signs` is negative.
template <class V>
GUARDIV_INLINE constexpr V flip_sign(V x, V signs) {
  using U = uint_like<lane_t<V>>;
  const auto sign = reinterpret<U>(signs) & uint_lanes<V>(format_t<lane_t<V>>::sign);
  return reinterpret<lane_t<V>>(reinterpret<U>(x) ^ sign);
}

template <class V>
GUARDIV_INLINE constexpr auto sign_set(V x) {
  return int_lanes<V>(0) > reinterpret<int_like<lane_t<V>>>(x);
}

template <class V>
GUARDIV_INLINE constexpr auto nan_lanes(V x) {
  return magnitude_key(x) > magnitude_key(V(limits<lane_t<V>>::infinity()));
}

/// The others, in one step less than negating those.
template <class V>
GUARDIV_INLINE constexpr auto number_lanes(V x) {
  return int_lanes<V>(static_cast<int_like<lane_t<V>>>(format_t<lane_t<V>>::first_nan)) >
         magnitude_key(x);
}

/// Infinity or NaN.
template <class V>
GUARDIV_INLINE constexpr auto unbounded_lanes(V x) {
  return magnitude_key(x) > magnitude_key(V(limits<lane_t<V>>::max()));
}

/// Either of two masks. On `bool`, the operator would give an `int`.
template <class Mask>
GUARDIV_INLINE constexpr Mask either(const Mask& a, const Mask& b) {
  if constexpr (std::same_as<Mask, bool>) return a || b;
  if constexpr (!std::same_as<Mask, bool>) return a | b;
}

template <class Mask>
GUARDIV_INLINE constexpr Mask both(const Mask& a, const Mask& b) {
  if constexpr (std::same_as<Mask, bool>) return a && b;
  if constexpr (!std::same_as<Mask, bool>) return a & b;
}

/// `f` of one lane of each of `Arrays` at a time.
template <int Arrays, class V, class F>
GUARDIV_INLINE V lane_by_lane(const V* lanes, const F& f) {
  constexpr int size = lane_traits<V>::size;
  lane_t<V> all[Arrays][size];
  __builtin_memcpy(all, lanes, sizeof all);
  struct {
    lane_t<V> at[size];
  } results;
  for (int i = 0; i < size; ++i) {
    lane_t<V> lane[Arrays];
    for (int k = 0; k < Arrays; ++k) lane[k] = all[k][i];
    results.at[i] = f(lane);
  }
  return bit_cast<V>(results);
}

}  // namespace guardiv::detail
