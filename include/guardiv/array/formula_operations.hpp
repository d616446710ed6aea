#pragma once

#include <guardiv/scalar/divide.hpp>
#include <guardiv/scalar/elementary.hpp>
#include <guardiv/scalar/promotion.hpp>

// The operations of a formula, as functions of lanes.

namespace guardiv::detail {

enum class arithmetic {
  add,
  subtract,
  multiply,
  divide,
  least,
  greatest,
  negate,
  magnitude,
  square,
  root,
  choose,
  /// Stands for any other operation.
  none
};

/// Each result is rounded once. A product is opaque, so that no compiler fuses it into a sum.
template <arithmetic Which>
struct arithmetic_operation {
  template <class V>
  GUARDIV_INLINE V operator()(const V& x) const {
    if constexpr (Which == arithmetic::negate) return flip_sign(x, V(-1));
    if constexpr (Which == arithmetic::magnitude) return absolute(x);
    if constexpr (Which == arithmetic::square) return opaque(x * x);
    if constexpr (Which == arithmetic::root) return square_root(x);
  }

  template <class V>
  GUARDIV_INLINE V operator()(const V& a, const V& b) const {
    if constexpr (Which == arithmetic::add) return a + b;
    if constexpr (Which == arithmetic::subtract) return a - b;
    if constexpr (Which == arithmetic::multiply) return opaque(a * b);
    if constexpr (Which == arithmetic::divide) return quotient(a, b);
    if constexpr (Which == arithmetic::least || Which == arithmetic::greatest)
      return extremum(a, b);
  }

  template <class Mask, class V>
  GUARDIV_INLINE V operator()(const Mask& condition, const V& a, const V& b) const {
    return select(condition, a, b);
  }

 private:
  /// As in `amin` and `amax`, NaN propagates and -0 is below +0. The comparison keeps `a` where it
  /// cannot tell, and the bits of `b` mend that. What depends on `b` alone leaves the loop if that
  /// is a number.
  template <class V>
  GUARDIV_INLINE static V extremum(const V& a, const V& b) {
    using C = lane_t<V>;
    using I = int_like<C>;
    const int_lanes<V> other = reinterpret<I>(b), sign(limits<I>::lowest()), ones(-1);
    int_lanes<V> nan = only_where(nan_lanes(b), ones);
    // Such a compiler may turn the comparison around.
    if constexpr (GUARDIV_FAST_MATH) nan = nan | only_where(nan_lanes(a), ones);
    // GCC would make a blend of it, which is slower.
    nan = reinterpret<I>(opaque(reinterpret<C>(nan)));
    if constexpr (Which == arithmetic::least) {
      return reinterpret<C>(reinterpret<I>(at_most(a, b)) | ((other & sign) | nan));
    } else {
      return reinterpret<C>((reinterpret<I>(at_least(a, b)) & (other | (sign ^ ones))) | nan);
    }
  }
};

enum class elementary { exp, log, sigmoid, tanh, round, floor, ceil, isnan, isfinite };

template <elementary Which>
struct elementary_operation {
  static constexpr bool gives_mask = Which == elementary::isnan || Which == elementary::isfinite;

  template <class V>
  GUARDIV_INLINE auto operator()(const V& x) const {
    if constexpr (Which == elementary::exp) return any_exponential(x);
    if constexpr (Which == elementary::log) return any_logarithm(x);
    if constexpr (Which == elementary::sigmoid) return logistic(x);
    if constexpr (Which == elementary::tanh) return hyperbolic_tangent(x);
    if constexpr (Which == elementary::round) return nearest_whole(x);
    if constexpr (Which == elementary::floor) return whole_below(x);
    if constexpr (Which == elementary::ceil)
      return flip_sign(whole_below(flip_sign(x, V(-1))), V(-1));
    if constexpr (Which == elementary::isnan) return nan_lanes(x);
    if constexpr (Which == elementary::isfinite) return !unbounded_lanes(x);
  }
};

template <floating T>
struct cast_operation {
  static constexpr bool is_wide = sizeof(T) == 8;

  template <class V>
  GUARDIV_INLINE V operator()(const V& x) const {
    if constexpr (sizeof(T) >= sizeof(lane_t<V>)) return x;
    if constexpr (sizeof(T) < sizeof(lane_t<V>)) return rounded_as<T>(x);
  }
};

enum class relation {
  less,
  at_most,
  greater,
  at_least,
  equal,
  unequal,
  conjunction,
  disjunction,
  negation
};

/// As in IEEE, NaN is unequal to everything, and nothing else.
template <relation Which>
struct relation_operation {
  static constexpr bool gives_mask = true;

  template <class Mask>
  GUARDIV_INLINE Mask operator()(const Mask& x) const {
    return !x;
  }

  template <class V>
  GUARDIV_INLINE auto operator()(const V& a, const V& b) const {
    if constexpr (Which == relation::less) return b > a;
    if constexpr (Which == relation::at_most) return b >= a;
    if constexpr (Which == relation::greater) return a > b;
    if constexpr (Which == relation::at_least) return a >= b;
    if constexpr (Which == relation::equal) return a == b;
    if constexpr (Which == relation::unequal) return a != b;
    if constexpr (Which == relation::conjunction) return both(a, b);
    if constexpr (Which == relation::disjunction) return either(a, b);
  }
};

/// `gd::divide` under a guard and a rounding. `Side` is that of the denominator, or void if it is a
/// formula.
template <class Side, class Guard, class Rounding>
struct quotient_operation {
  static constexpr bool has_user_guard = user_guard<Guard>;

  Guard guard;
  Rounding rounding;

  template <class C>
  [[nodiscard]] GUARDIV_HOST_INLINE auto bind() const {
    using D = denominator_t<std::conditional_t<std::is_void_v<Side>, side<C, false>, Side>, C>;
    auto rule = bind_guard<C, D, C>(guard);
    auto divide = bind_rounding<C>(rounding);
    return division<decltype(rule), decltype(divide)>{rule, divide};
  }
};

}  // namespace guardiv::detail
