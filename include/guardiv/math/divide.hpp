#pragma once

#include <guardiv/math/description.hpp>
#include <guardiv/scalar/divide.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// Divides integer lanes as floats. The floating quotient is off by less than 1 / 2d, so it is
/// whole, or whole and a half, only where the exact one is.
template <floating F, class Quotient>
struct through_floats {
  Quotient rounding;

  template <class V>
  GUARDIV_MATH V operator()(const V& a, const V& d) const {
    return to_integers<lane_t<V>>(rounding.round(quotient(widened<F>(a), widened<F>(d))));
  }
};

/// out = a / d, computed in `C`. `out` and `a` hold `T`, and `d` holds `D`.
template <element T, element C, class Rule, class Quotient = true_quotient, element D = T>
struct division_map : division<Rule, Quotient> {
  /// No instruction set divides 64-bit lanes, and a user's guard expects integers of its own type.
  static constexpr bool one_by_one = integer<C> && (sizeof(C) == 8 || is_user_rule<Rule>);
  using compute = std::conditional_t<integer<C> && sizeof(C) < 4 && !one_by_one, std::int32_t, C>;
  using inputs = types<T, per_row<D>>;
  using outputs = types<T>;

  template <class V>
  GUARDIV_MATH V operator()(const V& a, const V& d) const {
    if constexpr (floating<C> || element<V>) {
      return this->rule.apply(a, d, this->divide);
    } else {
      return this->rule.apply(a, d, through_floats<compute_t<C>, Quotient>{this->divide});
    }
  }
};

/// A floating division into an integer whose fallback the compute type cannot hold.
template <integer Out, floating C, class Quotient>
struct wide_fallback_map {
  static constexpr bool one_by_one = true;
  using compute = C;
  using inputs = types<C, C>;
  using outputs = types<Out>;

  division<replace_rule<C>, Quotient> divide;
  Out fallback;

  GUARDIV_MATH Out operator()(C a, C d) const {
    return divide.rule.keeps(d) ? convert<Out>(divide(a, d)) : fallback;
  }
};

/// A division of floating lanes that is stored as `Out`.
template <element Out, floating C, class Division, element In = C>
struct division_into {
  using compute = C;
  using inputs = types<In, per_row<C>>;
  using outputs = types<stored_as<Out, C>>;

  Division divide;

  template <class V>
  GUARDIV_MATH V operator()(const V& a, const V& d) const {
    return divide(a, d);
  }
};

/// Why `checked` refuses a division, whose operands are `Inputs`: 1 for its denominator, which is
/// the last, 2 for an overflow, and else 0.
template <element C, element... Inputs>
struct refusal_map {
  using compute = C;
  using inputs = types<Inputs...>;
  using outputs = types<std::uint8_t>;
  threshold_t<C> epsilon;

  template <class V>
  GUARDIV_MATH int operator()(const V& d) const {
    return exceeds(d, epsilon) ? 0 : 1;
  }
  GUARDIV_MATH int operator()(C a, C d) const {
    return !exceeds(d, epsilon) ? 1 : overflows(a, d) ? 2 : 0;
  }
};

/// Converts as the scalar `convert` does. An integer `To` holds every integer `From`.
template <element To, element From>
struct conversion {
  using compute = std::conditional_t<integer<To> && integer<From>, To, compute_t<To, From>>;
  using inputs = types<From>;
  using outputs = types<To>;

  template <class V>
  GUARDIV_MATH V operator()(const V& x) const {
    return x;
  }
};

/// Stores one pattern of bits.
template <std::unsigned_integral T>
struct repetition : conversion<T, T> {
  using inputs = types<per_row<T>>;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
