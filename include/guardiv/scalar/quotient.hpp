#pragma once

#include <guardiv/policy/rounding.hpp>
#include <guardiv/scalar/lane.hpp>

// The quotient of a numerator and a denominator that a guard has let through, rounded or not.

namespace guardiv::detail {

/// The IEEE quotient.
struct true_quotient {
  template <class V>
  GUARDIV_INLINE constexpr V operator()(V a, V d) const {
    return quotient(a, d);
  }
};

/// Gives the unsigned magnitude `q` the sign of a / d, wrapping.
template <class V>
GUARDIV_INLINE constexpr V with_sign_of_quotient(uint_lanes<V> q, V a, V d) {
  using T = lane_t<V>;
  using U = uint_lanes<V>;
  if constexpr (std::is_signed_v<T>) {
    const auto negative = reinterpret<uint_like<T>>(V(V(a ^ d) >> (8 * sizeof(T) - 1)));
    q = U(U(q ^ negative) - negative);
  }
  return reinterpret<T>(q);
}

/// The quotient of integers, rounded toward zero. lowest / -1 wraps.
struct truncated_quotient {
  /// For integers, given q = floor(|a| / |d|).
  template <class V>
  [[nodiscard]] GUARDIV_INLINE constexpr V finish(uint_lanes<V> q, V a, V d) const {
    return with_sign_of_quotient(q, a, d);
  }

  /// For the IEEE quotient of integers small enough that it is whole, or whole and a half, only
  /// where the exact quotient is.
  template <class V>
  [[nodiscard]] GUARDIV_INLINE constexpr V round(V q) const {
    return truncate(q);
  }

  template <integer T>
  GUARDIV_INLINE constexpr T operator()(T a, T d) const {
    return finish(static_cast<uint_like<T>>(unsigned_abs(a) / unsigned_abs(d)), a, d);
  }
};

/// The exact quotient under any rounding policy. The policy is read once into a table, so one
/// kernel serves all of them.
class whole_quotient {
 public:
  template <rounding_policy R>
  GUARDIV_INLINE constexpr explicit whole_quotient(const R& rounding)
      : infinite_numerator_is_nan_(std::same_as<R, floor_rounding>) {
    for (int i = 0; i < 4; ++i) {
      for (int versus_half = -1; versus_half <= 1; ++versus_half) {
        if (!rounding.rounds_away(i >= 2, i % 2 != 0, versus_half)) ++level_[i];
      }
    }
  }

  template <class V>
  [[nodiscard]] GUARDIV_INLINE constexpr V finish(uint_lanes<V> q, V a, V d) const {
    using U = uint_lanes<V>;
    const U divisor = integer_magnitude(d);
    const U remainder = U(integer_magnitude(a) - U(q * divisor));
    const U limits[] = {U(0), U(U(divisor - U(1)) >> 1), U(divisor >> 1), divisor};
    const U limit = pick(limits, V(0) > V(a ^ d), U(q & U(1)) == U(1));
    return with_sign_of_quotient(select(remainder > limit, U(q + U(1)), q), a, d);
  }

  template <class V>
  [[nodiscard]] GUARDIV_INLINE constexpr V round(V q) const {
    const V whole = truncate(absolute(q));
    return step(whole, absolute(q) - whole, q);
  }

  template <integer T>
  GUARDIV_INLINE constexpr T operator()(T a, T d) const {
    return finish(static_cast<uint_like<T>>(unsigned_abs(a) / unsigned_abs(d)), a, d);
  }

  /// Rounding the IEEE quotient q is right unless q is whole, or whole and a half: then the exact
  /// quotient may lie just beside it, and the sign of |a| - |q|·|d| says on which side. Above
  /// 2^digits, where whole numbers have gaps, q stands.
  template <class V>
  requires std::floating_point<lane_t<V>> GUARDIV_INLINE constexpr V operator()(V a, V d) const {
    using T = lane_t<V>;
    const V q = quotient(a, d);
    const auto large =
        magnitude_key(q) > magnitude_key(V(power_of_two<T>(format_t<T>::fraction_bits + 1)));

#if defined(__CUDA_ARCH__)
    // nvcc's flags may flush subnormal floats in the steps below, but never doubles.
    if constexpr (std::same_as<V, float>) {
      if (large && is_finite(a)) return q;
      return convert<float>((*this)(convert<double>(a), convert<double>(d)));
    }
#endif
    const V size = select(large, V(T(0.25)), absolute(q));
    V whole = truncate(size);
    V rest = size - whole;
    const auto unsure = either(rest == V(0), rest == V(T(0.5)));
    if (any_lane(unsure)) {
      const V top = select(large, V(0), absolute(a));
      const V bottom = select(large | (size == V(0)), V(0), absolute(d));
      // Doubling small operands keeps the residual of a half from underflowing.
      const V scale = select(V(1) > top, V(2), V(1));
      const V error = residual(top * scale, size * scale, bottom);
      const V nudge = select(error > V(0), V(T(0.25)), select(V(0) > error, V(T(-0.25)), V(0)));
      rest = select(unsure, rest + nudge, rest);
      whole = select(V(0) > rest, whole - V(1), whole);
      rest = select(V(0) > rest, V(T(0.75)), rest);
    }
    const V result = select(large, q, step(whole, rest, q));
    if (!infinite_numerator_is_nan_) return result;
    const auto infinite = magnitude_key(a) == magnitude_key(V(limits<T>::infinity()));
    return select(infinite & (magnitude_key(d) > int_lanes<V>(0)), V(limits<T>::quiet_nan()),
                  result);
  }

 private:
  template <class V, class Negative, class Odd>
  [[nodiscard]] GUARDIV_INLINE constexpr V pick(const V (&limits)[4], Negative negative,
                                                Odd odd) const {
    return select(negative, select(odd, at(limits, 3), at(limits, 2)),
                  select(odd, at(limits, 1), at(limits, 0)));
  }

  // Selects, unlike an index into memory, are hoisted out of a kernel's loop.
  template <class V>
  [[nodiscard]] GUARDIV_INLINE constexpr V at(const V (&limits)[4], int i) const {
    const V level = V(static_cast<lane_t<V>>(level_[i]));
    return select(level > V(1), select(level > V(2), limits[3], limits[2]),
                  select(level > V(0), limits[1], limits[0]));
  }

  /// Rounds the magnitude whole + rest, and gives it the sign of `q`.
  template <class V>
  [[nodiscard]] GUARDIV_INLINE constexpr V step(V whole, V rest, V q) const {
    using T = lane_t<V>;
    constexpr T below_half = bit_cast<T>(format_t<T>::power_of_two(-1) - 1);
    const V limits[] = {V(0), V(below_half), V(T(0.5)), V(1)};
    const V halved = whole * V(T(0.5));
    const V limit = pick(limits, sign_set(q), halved > truncate(halved));
    return flip_sign(select(rest > limit, whole + V(1), whole), q);
  }

  // By [2 * negative + odd]: how many of the cases below, at and above one half stay truncated.
  int level_[4] = {};
  // NumPy's floor_divide gives NaN for an infinite numerator.
  bool infinite_numerator_is_nan_;
};

/// The quotient that `rounding` asks for, of operands computed in `C`.
template <element C, class R>
GUARDIV_INLINE constexpr auto bind_rounding(const R& rounding) {
  static_assert(std::same_as<R, no_rounding> || rounding_policy<R>,
                "guardiv: a rounding needs a member rounds_away(negative, odd, versus_half).");
  if constexpr (floating<C> && std::same_as<R, no_rounding>) {
    return true_quotient{};
  } else if constexpr (integer<C> &&
                       (std::same_as<R, no_rounding> || std::same_as<R, trunc_rounding>)) {
    return truncated_quotient{};
  } else {
    return whole_quotient(rounding);
  }
}

}  // namespace guardiv::detail
