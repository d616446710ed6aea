#pragma once

#include <guardiv/scalar/divide.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// The guarded division that ends a reduction: of a total by a count, or by a sum of weights.
template <element Out, element Denominator, guard_policy G>
class guarded_finish {
 public:
  static constexpr bool checks = std::derived_from<G, checked>;

  explicit guarded_finish(const G& g) : rule_(bind_guard<double, Denominator, Out>(g)) {
    if constexpr (checks) epsilon_ = bind_epsilon<double, Denominator>(g);
    if constexpr (std::derived_from<G, guard>) fallback_ = bind_fallback<Out>(g);
  }

  /// Whether `checked` throws for this denominator.
  [[nodiscard]] bool refuses(double d) const { return checks && !exceeds(d, epsilon_); }

  /// Throws now if `checked` refuses a denominator that all outputs share.
  void check(const char* function, double d) const {
    if (refuses(d)) refuse_division(function, 0, false);
  }

  /// Whether the result is the plain quotient of two numbers.
  [[nodiscard]] bool keeps(double d) const { return magnitude_bits(d) != 0 && rule_.keeps(d); }

  /// The result where it is not.
  [[nodiscard]] Out guarded(double total, double d) const {
    if constexpr (std::derived_from<G, guard>) return fallback_;
    return convert<Out>(rule_.apply(total, d, true_quotient{}));
  }

  /// For a total that is given times `scale`.
  Out operator()(double total, double d, double scale = 1) const {
    if (!keeps(d)) return guarded(total / scale, d);
    return convert<Out>(scale == 1 ? total / d : total / d / scale);
  }

  /// Whether `lanes` may stand in for the call. A user's guard may expect single numbers, and a
  /// fallback must fit a double.
  static constexpr bool has_lanes = !user_guard<G> && !(integer<Out> && sizeof(Out) == 8);

  template <class V>
  [[nodiscard]] GUARDIV_HOST_INLINE V lanes(const V& total, const V& d) const {
    return rule_.apply(total, d, true_quotient{});
  }

  /// Whether a refused denominator has a result of its own, and not a quotient.
  static constexpr bool replaces = std::derived_from<G, guard> || user_guard<G>;

  template <class V>
  [[nodiscard]] GUARDIV_HOST_INLINE auto keeps_lanes(const V& d) const {
    return rule_.keeps(d);
  }

 private:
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
