#pragma once

#include <guardiv/scalar/running_sum.hpp>

// How some numbers lie around a centre, in a form that two sets can be joined in with no division.
// The centre is one of the numbers, or near the mean of some. So an offset that they share costs no
// digit, equal numbers give exactly 0, and the sums cancel by at most a factor of their count.

namespace guardiv::detail {

/// For one lane or many. A `Wide` one has twice the digits of a double. If `Bits` is not void, a
/// lane holds the bits of such an integer. Zeros are the empty set. With `Gaps`, the first number
/// to come is the centre; without, `around` sets it.
template <class V, bool Wide, bool Gaps, class Bits = void>
struct spread_sum {
  using number = std::conditional_t<Wide, compensated<V>, V>;
  V count;
  V centre;
  number deviations;
  number squares;

  /// With `x` too, in the lanes where `one` is 1 and not 0.
  [[nodiscard]] GUARDIV_HOST_INLINE spread_sum with(const V& x, const V& one) const {
    const V c = Gaps ? select(count > V(0), centre, x) : centre;
    const number d = between(Gaps ? select(one > V(0), x, c) : x, c);
    return {count + one, c, deviations + d, squares + product_of(d, d)};
  }

  /// The same set, ready for `x` to come next.
  [[nodiscard]] GUARDIV_HOST_INLINE spread_sum around(const V& x) const {
    return Gaps ? *this : centred_on(x);
  }

  GUARDIV_HOST_INLINE spread_sum operator+(const spread_sum& other) const {
    return added_to(other.centred_on(select(count > V(0), centre, other.centre)));
  }

  /// The sum of two that were made `around` the same number.
  [[nodiscard]] GUARDIV_HOST_INLINE spread_sum beside(const spread_sum& other) const {
    return Gaps ? *this + other : added_to(other);
  }

  /// The sums for a centre that is lower by `shift`.
  [[nodiscard]] GUARDIV_HOST_INLINE spread_sum moved_by(const number& shift, const V& c) const {
    const number moved = deviations + product_of(whole(count), shift);
    return {count, c, moved, squares + product_of(shift, deviations + moved)};
  }

  [[nodiscard]] GUARDIV_HOST_INLINE V count_or(const V& /*positions*/) const { return count; }

  /// The centre may be far from the mean, so what the division leaves counts too.
  [[nodiscard]] GUARDIV_HOST_INLINE V mean() const {
    const V n = at_least(count, V(1)), offset = quotient(value_of(deviations), n);
    const V rest = value_of(deviations - product_of(whole(offset), whole(n)));
    return opaque(centre + offset) + quotient(rest, n);
  }

  /// The count times the sum of the squared deviations from the mean.
  [[nodiscard]] GUARDIV_HOST_INLINE V about_mean() const {
    return at_least(
        value_of(product_of(whole(count), squares) - product_of(deviations, deviations)), V(0));
  }

  GUARDIV_HOST_INLINE static number whole(const V& x) {
    if constexpr (Wide) return {x, V(0)};
    if constexpr (!Wide) return x;
  }

 private:
  /// Many lanes hold only numbers whose products do not underflow.
  GUARDIV_HOST_INLINE static number product_of(const number& a, const number& b) {
    return times<!element<V>>(a, b);
  }

  [[nodiscard]] GUARDIV_HOST_INLINE spread_sum centred_on(const V& c) const {
    return moved_by(between(select(count > V(0), centre, c), c), c);
  }

  [[nodiscard]] GUARDIV_HOST_INLINE spread_sum added_to(const spread_sum& other) const {
    return {count + other.count, other.centre, deviations + other.deviations,
            squares + other.squares};
  }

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
template <bool Gaps>
struct scaled_spread {
  using part = spread_sum<double, true, Gaps>;
  static constexpr int exponents[] = {0, -600, 600};
  static constexpr double scales[] = {1, 0x1p-600, 0x1p600};
  part parts[3];

  [[nodiscard]] GUARDIV_HOST_INLINE scaled_spread with(double x, double one) const {
    return each([&](int k) GUARDIV_ALWAYS { return parts[k].with(opaque(x * scales[k]), one); });
  }
  [[nodiscard]] GUARDIV_HOST_INLINE scaled_spread around(double x) const {
    return each([&](int k) GUARDIV_ALWAYS { return parts[k].around(opaque(x * scales[k])); });
  }
  GUARDIV_HOST_INLINE scaled_spread operator+(const scaled_spread& other) const {
    return each([&](int k) GUARDIV_ALWAYS { return parts[k] + other.parts[k]; });
  }
  [[nodiscard]] GUARDIV_HOST_INLINE scaled_spread beside(const scaled_spread& other) const {
    return each([&](int k) GUARDIV_ALWAYS { return parts[k].beside(other.parts[k]); });
  }

  [[nodiscard]] GUARDIV_HOST_INLINE double count_or(double /*positions*/) const {
    return parts[0].count;
  }

  /// The number of the part that is in range.
  [[nodiscard]] GUARDIV_HOST_INLINE int best() const {
    const auto fits = [&](int k) GUARDIV_ALWAYS { return parts[k].squares.sum < 0x1p960; };
    return !fits(0) ? 1 : parts[0].squares.sum < 0x1p-910 && fits(2) ? 2 : 0;
  }

 private:
  template <class Make>
  GUARDIV_HOST_INLINE static scaled_spread each(const Make& make) {
    scaled_spread all;
    for (int k = 0; k < 3; ++k) all.parts[k] = make(k);
    return all;
  }
};

}  // namespace guardiv::detail
