#pragma once

#include <guardiv/scalar/lane.hpp>

namespace guardiv::detail {

/// Knuth's two-sum: exactly what rounding took from `sum`, which is a + b.
template <class V>
GUARDIV_INLINE constexpr V lost_in_sum(V a, V b, V sum) {
  const V taken = sum - a;
  return (a - (sum - taken)) + (b - taken);
}

/// A sum with twice the digits of `V`: beside it stands what its additions lost to rounding.
template <class V>
struct compensated {
  V sum;
  V lost;

  GUARDIV_INLINE friend constexpr compensated operator+(const compensated& a, const V& x) {
    const V sum = a.sum + x;
    return {sum, a.lost + lost_in_sum(a.sum, x, sum)};
  }

  GUARDIV_INLINE friend constexpr compensated operator+(const compensated& a,
                                                        const compensated& b) {
    return compensated{a.sum, a.lost + b.lost} + b.sum;
  }

  GUARDIV_INLINE friend constexpr compensated operator-(const compensated& a,
                                                        const compensated& b) {
    return a + compensated{flip_sign(b.sum, V(-1)), flip_sign(b.lost, V(-1))};
  }

  /// An infinite sum has lost NaN, and -0 must not gain +0.
  [[nodiscard]] GUARDIV_INLINE constexpr V value() const {
    const auto finite = magnitude_key(V(limits<double>::infinity())) > magnitude_key(sum);
    return select(finite, V(sum - V(V(0) - lost)), sum);
  }
};

// What follows lets one piece of code serve a plain number and a compensated one.

template <bool MayFuse = false, class V>
GUARDIV_INLINE V times(const V& a, const V& b) {
  return opaque(a * b);
}

/// Dekker's product. The halves of a double are rounded from its bits, which overflows only at the
/// very top of the range. Where nothing underflows, a fused multiply-add gives the same.
template <bool MayFuse = false, class V>
GUARDIV_INLINE compensated<V> times(const compensated<V>& a, const compensated<V>& b) {
  const V all = times(a.sum, b.sum);
  const V rest = times(a.sum, b.lost) + times(a.lost, V(b.sum + b.lost));
  if constexpr (MayFuse && GUARDIV_ALWAYS_FUSES) {
    return {all, rest - residual(all, a.sum, b.sum)};
  } else {
    const auto upper = [](const V& x) GUARDIV_ALWAYS -> V {
      using U = uint_lanes<V>;
      return reinterpret<double>((reinterpret<std::uint64_t>(x) + U(1 << 26)) &
                                 U(~std::uint64_t{0} << 27));
    };
    const V x = upper(a.sum), y = upper(b.sum), x_low = a.sum - x, y_low = b.sum - y;
    return {all,
            rest + (times(x, y) - all + times(x, y_low) + times(x_low, y) + times(x_low, y_low))};
  }
}

template <class V>
GUARDIV_INLINE V value_of(const V& x) {
  return x;
}
template <class V>
GUARDIV_INLINE V value_of(const compensated<V>& x) {
  return x.value();
}

/// The value, or nearly so.
template <class V>
GUARDIV_INLINE V leading(const V& x) {
  return x;
}
template <class V>
GUARDIV_INLINE V leading(const compensated<V>& x) {
  return x.sum;
}

template <class Mask, class V>
GUARDIV_INLINE V chosen(const Mask& condition, const V& a, const V& b) {
  return select(condition, a, b);
}
template <class Mask, class V>
GUARDIV_INLINE compensated<V> chosen(const Mask& condition, const compensated<V>& a,
                                     const compensated<V>& b) {
  return {select(condition, a.sum, b.sum), select(condition, a.lost, b.lost)};
}

/// A compensated sum of terms fraction · 2^exponent, which no range of exponents overflows.
class unbounded_sum {
 public:
  GUARDIV_INLINE void add(double fraction, int exponent) {
    if (fraction == 0) return;
    if (exponent > exponent_) {
      total_ = {__builtin_ldexp(total_.sum, exponent_ - exponent),
                __builtin_ldexp(total_.lost, exponent_ - exponent)};
      exponent_ = exponent;
    }
    total_ = total_ + __builtin_ldexp(fraction, exponent - exponent_);
  }

  [[nodiscard]] GUARDIV_INLINE double fraction() const { return total_.value(); }
  [[nodiscard]] GUARDIV_INLINE int exponent() const { return exponent_; }
  [[nodiscard]] GUARDIV_INLINE double value() const {
    return __builtin_ldexp(fraction(), exponent_);
  }

 private:
  compensated<double> total_{};
  int exponent_ = -4096;
};

}  // namespace guardiv::detail
