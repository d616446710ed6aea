#pragma once

#include <guardiv/scalar/running_sum.hpp>

// How some numbers lie around a centre, in a form that two sets can be joined in with no division.
// The centre is one of the numbers, or near the mean of some. So an offset that they share costs no
// digit, equal numbers give exactly 0, and the sums cancel by at most a factor of their count.

namespace guardiv::detail {

/// For one lane or many. A `Wide` one has twice the digits of a double. If `Bits` is not void, a
/// lane holds the bits of such an integer. Zeros are the empty set.
template <class V, bool Wide, class Bits = void>
struct spread_sum {
  using number = std::conditional_t<Wide, compensated<V>, V>;
  V count;
  V centre;
  number deviations;
  number squares;

  /// With `x` too, in the lanes where `one` is 1 and not 0.
  [[nodiscard]] GUARDIV_HOST_INLINE spread_sum with(const V& x, const V& one) const {
    const V c = select(count > V(0), centre, x);
    const number d = between(select(one > V(0), x, c), c);
    return {count + one, c, deviations + d, squares + times(d, d)};
  }

  GUARDIV_HOST_INLINE spread_sum operator+(const spread_sum& other) const {
    const V c = select(count > V(0), centre, other.centre);
    const spread_sum moved =
        other.moved_by(between(select(other.count > V(0), other.centre, c), c));
    return {count + other.count, c, deviations + moved.deviations, squares + moved.squares};
  }

  /// The sums for a centre that is lower by `shift`.
  [[nodiscard]] GUARDIV_HOST_INLINE spread_sum moved_by(const number& shift) const {
    const number moved = deviations + times(whole(count), shift);
    return {count, centre, moved, squares + times(shift, deviations + moved)};
  }

  [[nodiscard]] GUARDIV_HOST_INLINE V count_or(const V& /*positions*/) const { return count; }

  /// The sum of the squared deviations from the mean.
  [[nodiscard]] GUARDIV_HOST_INLINE V about_mean() const {
    const V n = at_least(count, V(1));
    const number scaled = times(whole(n), squares) - times(deviations, deviations);
    return at_least(quotient(value_of(scaled), n), V(0));
  }

  GUARDIV_HOST_INLINE static number whole(const V& x) {
    if constexpr (Wide) return {x, V(0)};
    if constexpr (!Wide) return x;
  }

 private:
  GUARDIV_HOST_INLINE static number between(const V& x, const V& c) {
    if constexpr (!std::is_void_v<Bits>) {
      const V x_high = upper_half(x), c_high = upper_half(c);
      return whole(deviation<Bits>(x_high, c_high)) +
             V(deviation<Bits>(x, x_high) - deviation<Bits>(c, c_high));
    } else if constexpr (Wide) {
      return whole(x) + flip_sign(c, V(-1));
    } else {
      return x - c;
    }
  }
};

/// The same for doubles of any size: as they are, scaled down for where their squares overflow,
/// and scaled up for where those underflow.
struct scaled_spread {
  using part = spread_sum<double, true>;
  static constexpr int exponents[] = {0, -600, 600};
  static constexpr double scales[] = {1, 0x1p-600, 0x1p600};
  part parts[3];

  [[nodiscard]] GUARDIV_HOST_INLINE scaled_spread with(double x, double one) const {
    return {{parts[0].with(x, one), parts[1].with(opaque(x * scales[1]), one),
             parts[2].with(opaque(x * scales[2]), one)}};
  }

  GUARDIV_HOST_INLINE scaled_spread operator+(const scaled_spread& other) const {
    return {{parts[0] + other.parts[0], parts[1] + other.parts[1], parts[2] + other.parts[2]}};
  }

  [[nodiscard]] GUARDIV_HOST_INLINE double count_or(double /*positions*/) const {
    return parts[0].count;
  }

  /// The number of the part that is in range.
  [[nodiscard]] GUARDIV_HOST_INLINE int best() const {
    const auto fits = [&](int k) GUARDIV_ALWAYS { return parts[k].squares.sum < 0x1p960; };
    return !fits(0) ? 1 : parts[0].squares.sum < 0x1p-910 && fits(2) ? 2 : 0;
  }
};

}  // namespace guardiv::detail
