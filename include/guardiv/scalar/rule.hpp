#pragma once

#include <guardiv/policy/guard.hpp>
#include <guardiv/scalar/quotient.hpp>

// A rule is a guard bound to the types of one call: plain numbers in the compute type, which a
// kernel applies without checking or throwing. `rule.apply(a, d, divide)` is the guarded quotient,
// and `rule.keeps(d)` says where that is the plain quotient.

namespace guardiv::detail {

/// Epsilon as denominators computed in `C` are compared with it.
template <element C>
using threshold_t = std::conditional_t<integer<C>, uint_like<C>, C>;

/// An offset to the bits of a magnitude that moves infinity to the largest integer, so that NaN
/// wraps to the smallest.
template <element T>
inline constexpr uint_like<T> nan_to_bottom = 0;
template <floating T>
inline constexpr uint_like<T> nan_to_bottom<T> = format_t<T>::fraction;

/// |d| > epsilon. Floats are compared by their bits, since comparing a NaN raises the invalid flag.
/// With an `offset` of 0, a NaN exceeds everything.
template <class V>
GUARDIV_INLINE constexpr auto exceeds(V d, threshold_t<lane_t<V>> epsilon,
                                      uint_like<lane_t<V>> offset = nan_to_bottom<lane_t<V>>) {
  using T = lane_t<V>;
  if constexpr (integer<T>) {
    return integer_magnitude(d) > uint_lanes<V>(epsilon);
  } else {
    const auto key = [offset](V x) GUARDIV_ALWAYS {
      const auto bits = reinterpret<uint_like<T>>(magnitude_key(x));
      return reinterpret<int_like<T>>(bits + uint_lanes<V>(offset));
    };
    return key(d) > key(V(epsilon));
  }
}

/// `epsilon`, raised over whatever this thread's divider takes for 0.
template <element T>
GUARDIV_INLINE constexpr T over_flushed(T epsilon) {
  if constexpr (floating<T>) {
    constexpr auto largest_subnormal = format_t<T>::fraction;
    if (magnitude_bits(epsilon) < largest_subnormal && flushes_subnormals())
      return bit_cast<T>(largest_subnormal);
  }
  return epsilon;
}

struct unguarded_rule {
  template <class V>
  [[nodiscard]] GUARDIV_INLINE constexpr auto keeps(V /*d*/) const {
    return int_lanes<V>(0) == int_lanes<V>(0);
  }

  template <class V, class Divide>
  [[nodiscard]] GUARDIV_INLINE constexpr V apply(V a, V d, const Divide& divide) const {
    return divide(a, d);
  }
};

template <element C>
struct replace_rule {
  threshold_t<C> epsilon;
  C fallback;
  uint_like<C> nan_offset = nan_to_bottom<C>;

  template <class V>
  [[nodiscard]] GUARDIV_INLINE constexpr auto keeps(V d) const {
    return exceeds(d, epsilon, nan_offset);
  }

  /// A guarded lane computes fallback / 1, which raises no flag whatever the operands were.
  template <class V, class Divide>
  [[nodiscard]] GUARDIV_INLINE constexpr V apply(V a, V d, const Divide& divide) const {
    const auto valid = keeps(d);
    const V q = divide(opaque(select(valid, a, V(fallback))), opaque(select(valid, d, V(1))));
    if constexpr (std::same_as<Divide, whole_quotient>) return select(valid, q, V(fallback));
    return q;
  }
};

template <std::floating_point C>
struct clamp_rule {
  C epsilon;
  C clamp;

  template <class V>
  [[nodiscard]] GUARDIV_INLINE constexpr auto keeps(V d) const {
    return magnitude_key(d) > magnitude_key(V(epsilon));
  }

  template <class V, class Divide>
  [[nodiscard]] GUARDIV_INLINE constexpr V apply(V a, V d, const Divide& divide) const {
    return divide(a, opaque(select(keeps(d), d, flip_sign(V(clamp), d))));
  }
};

template <class G>
concept vectorized_guard = requires {
  requires G::vectorized;
};

/// A user's guard. Many lanes go to it as xsimd batches if it says `vectorized = true`, and one at
/// a time otherwise.
template <user_guard G>
struct user_rule {
  G guard;

  template <class V>
  [[nodiscard]] GUARDIV_INLINE constexpr auto keeps(V d) const {
    if constexpr (integer<V>) {
      return d != 0 && guard.valid(d);
    } else if constexpr (element<V>) {
      return static_cast<bool>(guard.valid(d));
    } else {
      return test_lanes<vectorized_guard<G>>([&](auto x) GUARDIV_ALWAYS { return guard.valid(x); },
                                             d);
    }
  }

  template <class V, class Divide>
  [[nodiscard]] GUARDIV_INLINE constexpr V apply(V a, V d, const Divide& divide) const {
    const auto invalid = !keeps(d);
    const V q = divide(opaque(select(invalid, V(0), a)), opaque(select(invalid, V(1), d)));
    if (!any_lane(invalid)) return q;
    if constexpr (element<V>) {
      return static_cast<V>(guard.fallback(a, d));
    } else {
      const auto fallback = [&](auto x, auto y) GUARDIV_ALWAYS {
        return static_cast<decltype(x)>(guard.fallback(x, y));
      };
      return replace_lanes<vectorized_guard<G>>(invalid, q, fallback, a, d);
    }
  }
};

/// `Rule`, except that a NaN numerator stays NaN.
template <class Rule>
struct nan_keeping_rule : Rule {
  template <class V, class Divide>
  [[nodiscard]] GUARDIV_INLINE constexpr V apply(V a, V d, const Divide& divide) const {
    return select(nan_lanes(a), a, Rule::apply(a, d, divide));
  }
};

template <class Rule>
inline constexpr bool is_user_rule = false;
template <class Rule>
inline constexpr bool is_user_rule<nan_keeping_rule<Rule>> = is_user_rule<Rule>;
template <class G>
inline constexpr bool is_user_rule<user_rule<G>> = true;

/// Epsilon rounded in the denominator's type (to nearest, or down for an integer), then held in
/// `C`.
template <element C, element Denominator>
GUARDIV_INLINE constexpr threshold_t<C> bind_epsilon(const threshold_guard& g) {
  const any_number& epsilon = guard_access::epsilon(g);
  if constexpr (integer<Denominator>) {
    constexpr std::uint64_t largest = limits<uint_like<Denominator>>::max();
    return static_cast<threshold_t<C>>(lesser(epsilon.floor_magnitude(), largest));
  } else {
    return over_flushed(convert<C>(epsilon.as<canonical_t<Denominator>>()));
  }
}

/// Whether a finite number is too large for `Out`. An 8-bit float does not overflow to infinity.
template <floating Out>
GUARDIV_INLINE constexpr bool overflows_in(const any_number& x) {
  if constexpr (sizeof(Out) > 1) return !is_finite(x.as<Out>());
  return magnitude_bits(x.as<double>()) > magnitude_bits(convert<double>(limits<Out>::max()));
}

template <element Out>
GUARDIV_INLINE constexpr Out bind_fallback(const guard& g) {
  const any_number& fallback = guard_access::fallback(g);
  if constexpr (integer<Out>) {
    if (!fallback.exact_in<Out>()) {
      raise<std::invalid_argument>("guardiv: the fallback is not exact in the integer result type");
    }
  } else if (overflows_in<Out>(fallback)) {
    raise<std::invalid_argument>("guardiv: the fallback overflows the result type");
  }
  return fallback.as<Out>();
}

/// The rule for a division computed in `C`, of denominators given as `Denominator`, into `Out`.
/// `checked` gives the rule for denominators that have passed its check.
template <element C, element Denominator, element Out, guard_policy G>
GUARDIV_INLINE constexpr auto bind_guard(const G& g) {
  if constexpr (user_guard<G>) {
    static_assert(
        requires(C x) {
          g.valid(x);
          g.fallback(x, x);
        },
        "guardiv: a guard needs the const members valid(d) and fallback(a, d).");
    return user_rule<G>{g};
  } else if constexpr (std::same_as<G, zero_guard>) {
    return replace_rule<C>{over_flushed(C{0}), 0, 0};
  } else if constexpr (std::derived_from<G, guard>) {
    return replace_rule<C>{bind_epsilon<C, Denominator>(g), convert<C>(bind_fallback<Out>(g))};
  } else if constexpr (integer<C>) {
    static_assert(std::derived_from<G, checked>,
                  "guardiv: integer division takes guard or checked; for ieee, mark_nan or "
                  "clamped, pass a floating out.");
    return replace_rule<C>{0, 0};
  } else if constexpr (std::derived_from<G, mark_nan>) {
    return replace_rule<C>{bind_epsilon<C, Denominator>(g), limits<C>::quiet_nan()};
  } else if constexpr (std::derived_from<G, clamped>) {
    const C clamp = guard_access::epsilon(g).template as<C>();
    const bool vanishes = magnitude_bits(clamp) < format_t<C>::min_normal && flushes_subnormals();
    if ((magnitude_bits(clamp) == 0 && !vanishes) || !is_finite(clamp)) {
      raise<std::invalid_argument>(
          "guardiv: the epsilon of clamped rounds to 0 or infinity in the compute type");
    }
    return clamp_rule<C>{bind_epsilon<C, Denominator>(g), vanishes ? limits<C>::min() : clamp};
  } else {
    return unguarded_rule{};
  }
}

/// A guard's rule and a rounding: all that a division needs besides its operands.
template <class Rule, class Quotient>
struct division {
  Rule rule;
  Quotient divide;

  template <class V>
  GUARDIV_INLINE constexpr V operator()(V a, V d) const {
    return rule.apply(a, d, divide);
  }
};

/// The guard among `policies`, or the default for a division computed in `C`.
template <element C, class... Ps>
GUARDIV_INLINE constexpr auto guard_for(const Ps&... policies) {
  return pick<kind::guard>(std::conditional_t<integer<C>, checked, ieee_guard>{}, policies...);
}

template <element C, element Denominator, element Out, policy... Ps>
GUARDIV_INLINE constexpr auto bind_division(const Ps&... policies) {
  const auto rule = bind_guard<C, Denominator, Out>(guard_for<C>(policies...));
  const auto divide = bind_rounding<C>(pick<kind::rounding>(no_rounding{}, policies...));
  return division<std::remove_const_t<decltype(rule)>, std::remove_const_t<decltype(divide)>>{
      rule, divide};
}

}  // namespace guardiv::detail
