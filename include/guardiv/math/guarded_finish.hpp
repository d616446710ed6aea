#pragma once

#include <guardiv/math/program.hpp>
#include <guardiv/scalar/divide.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// The guarded division that ends a reduction: of a total by a count, or by a sum of weights.
template <element Out, element Denominator, guard_policy G>
class guarded_finish {
 public:
  static constexpr bool checks = std::derived_from<G, checked>;
  static constexpr bool clamps = std::derived_from<G, clamped>;

  explicit guarded_finish(const G& g) : rule_(bind_guard<double, Denominator, Out>(g)) {
    if constexpr (checks) epsilon_ = bind_epsilon<double, Denominator>(g);
    if constexpr (std::derived_from<G, guard>) fallback_ = bind_fallback<Out>(g);
  }

  /// The lanes that it works on. A user's guard may expect single numbers, and a fallback must fit
  /// a double.
  using lanes = std::conditional_t<user_guard<G> || long_integer<Out>, singly, double>;

  /// Whether `checked` throws for this denominator.
  template <class V>
  [[nodiscard]] GUARDIV_MATH auto refuses(const V& d) const {
    return !exceeds(d, epsilon_);
  }

  /// The least whole count that it does not refuse once that much is `lost`.
  [[nodiscard]] std::int64_t least_count(double lost) const {
    return checks ? convert<std::int64_t>(__builtin_floor(epsilon_ + lost) + 1) : 0;
  }

  /// Throws now if `checked` refuses a denominator that all outputs share.
  void check(const char* function, double d) const {
    if (checks && refuses(d)) refuse_division(function, 0, false);
  }

  /// Whether the result is the plain quotient of two numbers.
  template <class V>
  [[nodiscard]] GUARDIV_MATH auto keeps(const V& d) const {
    return both(magnitude_key(d) > int_lanes<V>(0), rule_.keeps(d));
  }

  [[nodiscard]] GUARDIV_MATH bool guards_zero() const { return !rule_.keeps(0.0); }

  template <class V>
  [[nodiscard]] GUARDIV_MATH V unrounded(const V& total, const V& d) const {
    return rule_.apply(total, d, true_quotient{});
  }

  /// What a guard that `clamps` divides by where it is not.
  [[nodiscard]] GUARDIV_MATH double clamp() const { return rule_.clamp; }

  /// The result where it is not, for a total that is to be multiplied by `unscale`.
  [[nodiscard]] GUARDIV_MATH Out guarded(double total, double d, double unscale = 1) const {
    if constexpr (std::derived_from<G, guard>) return fallback_;
    const auto undo = [&](double x) GUARDIV_LOOP { return x * unscale; };
    return convert<Out>(clamps ? in_lanes(total, d, undo, undo) : unrounded(undo(total), d));
  }

  /// The same for a total that may have overflowed where its `mean()` does not.
  template <class Mean>
  [[nodiscard]] GUARDIV_MATH Out guarded_sum(double total, double count, const Mean& mean) const {
    return !clamps || is_finite(total) ? guarded(total, count) : guarded(mean(), count, count);
  }

  /// total / d. Where it is kept, `after` is applied to that, and else `before` to the total.
  template <class V, class Before, class After>
  GUARDIV_MATH auto operator()(const V& total, const V& d, const Before& before,
                               const After& after) const {
    if constexpr (!std::same_as<lanes, singly>) {
      return in_lanes(total, d, before, after);
    } else if constexpr (clamps) {
      return convert<Out>(in_lanes(total, d, before, after));
    } else {
      return keeps(d) ? convert<Out>(after(quotient(total, d))) : guarded(before(total), d);
    }
  }

  /// For a total that is to be multiplied by `unscale`.
  template <class V>
  GUARDIV_MATH auto operator()(const V& total, const V& d, const V& unscale = V(1)) const {
    const auto undo = [&](const V& x) GUARDIV_LOOP { return x * unscale; };
    return (*this)(total, d, undo, undo);
  }

  /// Whether a refused denominator has a result of its own, and not a quotient.
  static constexpr bool replaces = std::derived_from<G, guard> || user_guard<G>;

 private:
  template <class V, class Before, class After>
  GUARDIV_MATH V in_lanes(const V& total, const V& d, const Before& before,
                          const After& after) const {
    auto divides_first = rule_.keeps(d);
    // A clamp may bring a total back into range.
    if constexpr (clamps) divides_first = either(divides_first, unbounded_lanes(before(total)));
    const V q = unrounded(select(divides_first, total, before(total)), d);
    return select(divides_first, after(q), q);
  }

  decltype(bind_guard<double, Denominator, Out>(std::declval<G>())) rule_;
  double epsilon_ = 0;
  /// With all its bits.
  Out fallback_{};
};

/// The guard of a mean. An integer has no NaN for the mean of nothing, so there it is `checked` by
/// default.
template <element In, element Out, class... Ps>
auto guard_of_mean(const Ps&... policies) {
  auto g = guard_for<Out>(policies...);
  // A mean of integers takes only the guards of integer division.
  if constexpr (integer<In> && integer<Out>)
    static_cast<void>(bind_guard<Out, std::int64_t, Out>(g));
  return g;
}

/// A count is an integer, so epsilon is rounded down.
template <element Out, guard_policy G>
using finish_by_count = guarded_finish<Out, std::int64_t, G>;

}  // namespace guardiv::detail::inline GUARDIV_ABI
