#pragma once

#include <guardiv/engine/row.hpp>
#include <guardiv/engine/spread.hpp>
#include <guardiv/kernel/standardize.hpp>
#include <guardiv/ops/divide.hpp>
#include <guardiv/ops/norm.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// The guard of a row's divisor, which is computed in `C`.
template <element Out, std::floating_point C, guard_policy G, presence P>
struct divisor_guard {
  using guard_rule = decltype(bind_guard<C, C, Out>(std::declval<G>()));
  using rule_type = std::conditional_t<drops_nan(P), nan_keeping_rule<guard_rule>, guard_rule>;
  static constexpr bool checks = std::derived_from<G, checked>;

  G given;
  rule_type rule{bind_guard<C, C, Out>(given)};

  /// divisor / scale, which is 0 only if the divisor is.
  static C narrow(double divisor, double scale) {
    const auto d = static_cast<C>(scale == 1 ? divisor : divisor / scale);
    return d == 0 && divisor != 0 ? flip_sign(limits<C>::denorm_min(), d) : d;
  }

  static bool holds_well(C d) { return absolute(d) >= limits<C>::min() && is_finite(d); }

  /// Whether a divisor surely is 0 or holds well, so that `narrow` is a plain conversion.
  template <class V>
  GUARDIV_HOST_INLINE static auto is_plain(const V& divisor, double most) {
    const V size = absolute(divisor);
    return either(both(size > V(limits<C>::min()), V(most) > size), size == V(0));
  }

  /// Whether the digits of the divisor do not matter to the result.
  [[nodiscard]] bool overrules(double divisor, C d) const {
    return !is_finite(divisor) || divisor == 0 || !rule.keeps(d);
  }

  [[nodiscard]] bool refuses(C d) const { return !exceeds(d, bind_epsilon<C, C>(given)); }
};

template <element In, element Out, std::floating_point C, class Norm, class Guard>
struct normalize_rows : Norm {
  using reduction = Norm;
  Guard guard;
  decltype(division_for<C, Out, In, C>(
      division<typename Guard::rule_type, true_quotient>{guard.rule, {}})) map{{guard.rule, {}}};

  [[nodiscard]] row_values<C, 1> prepare(const scaled_sums& norm) const {
    const C d = Guard::narrow(norm.sum, norm.scale);
    return {{{d}}, Guard::holds_well(d) || long_integer<In> || guard.overrules(norm.sum, d)};
  }

  static bool prepare_all(const totals& norms, std::int64_t size, const state<C*, 1>& values) {
    return norms.exponents == nullptr &&
           !any_of_lanes(size, [from = norms.sums, to = values[0]]<class V>(std::int64_t i,
                                                                            V) GUARDIV_ALWAYS {
             store_in(to, i, lanes_in<V>(from, i));
             return !Guard::is_plain(lanes_in<V>(from, i), limits<C>::max());
           });
  }

  static double careful(const scaled_sums& norm, In x) {
    return opaque(convert<double>(x) * norm.scale) / norm.sum;
  }

  [[nodiscard]] bool refuses(const scaled_sums& norm,
                             const elements& /*all*/) const requires Guard::checks {
    return guard.refuses(Guard::narrow(norm.sum, norm.scale));
  }
};

template <element In, std::floating_point C, class Spread, class Guard, presence P>
struct standardize_rows : Spread {
  using reduction = Spread;
  Guard guard;
  double lost;
  standardize_map<C, typename Guard::rule_type, centring_t<In>> map{guard.rule};

  /// Too few elements have no deviation, which the guard then catches.
  template <class V>
  [[nodiscard]] GUARDIV_HOST_INLINE V deviation(const spread_of<V>& s) const {
    const V n = s.freedom(lost);
    return select(n > V(0), square_root(quotient(s.squares(), select(n > V(0), n, V(1)))), V(0));
  }

  template <class Centre>
  [[nodiscard]] bool prepare_all(const spreads<Centre> all, std::int64_t size,
                                 const state<C*, 3> values) const {
    return std::same_as<Centre, C> && !all.is_scaled() &&
           !any_of_lanes(size, [&]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
             const spread_of<V> s = all.template lanes<V>(i);
             const V d = deviation(s);
             store_in(values[0], i, s.centre);
             store_in(values[1], i, V(0) + s.offset());
             store_in(values[2], i, d);
             return !Guard::is_plain(d, limits<C>::max() / 0x1p33);
           });
  }

  [[nodiscard]] row_values<C, 3> prepare(const spread& s) const {
    const double divisor = deviation(s);
    const C d = Guard::narrow(divisor, s.scale);
    // An element may be 2^32 deviations from the mean, and `C` must hold that too.
    const bool held = Guard::holds_well(d) && s.scale == 1 && divisor < limits<C>::max() / 0x1p33;
    const bool ordinary = held || long_integer<In> || guard.overrules(divisor, d);
    // Only an element that is NaN itself is to be kept as one.
    if (drops_nan(P) && is_nan(d)) return {{{0, 0, d}}, ordinary};
    const C centre = opaque(static_cast<C>(s.centre));
    const double missed = long_integer<In> ? 0 : s.centre - centre;
    return {{{centre, static_cast<C>(missed + s.offset() / s.scale), d}}, ordinary};
  }

  [[nodiscard]] double careful(const spread& s, In x) const {
    const double scale = s.scale;
    return (opaque(convert<double>(x) * scale) - opaque(s.centre * scale) - s.offset()) /
           deviation(s);
  }

  [[nodiscard]] bool refuses(const spread& s,
                             const elements& /*all*/) const requires Guard::checks {
    return guard.refuses(Guard::narrow(deviation(s), s.scale));
  }
};

template <element In, element Out, class... Args>
auto divisor_guard_for(const Args&... args) {
  static_assert(floating<Out>, "guardiv: normalized values need a floating out.");
  auto g = pick<kind::guard>(zero_guard{}, args...);
  return divisor_guard<Out, compute_t<In, Out>, decltype(g), presence_for<In, Args...>>{g};
}

template <element In, element Out, class... Args>
auto normalize_for(const arguments<In, Out>& call, const Args&... args) {
  auto guard = divisor_guard_for<In, Out>(args...);
  return normalize_rows<In, Out, compute_t<In, Out>, decltype(norm_for(call, args...)),
                        decltype(guard)>{{}, guard};
}

template <element In, element Out, class... Args>
auto standardize_for(const arguments<In, Out>& /*call*/, const Args&... args) {
  constexpr presence skip = presence_for<In, Args...>;
  auto guard = divisor_guard_for<In, Out>(args...);
  return standardize_rows<In, compute_t<In, Out>,
                          spread_reduction<In, accumulation_t<In, Out, Args...>, skip>,
                          decltype(guard), skip>{
      {}, guard, pick<kind::freedom>(ddof{0}, args...).value()};
}

struct normalize_kernels {
  template <class C>
  using both = types<map_kernel<standardize_map<C, replace_rule<C>>>,
                     map_kernel<standardize_map<C, replace_rule<C>>, true>>;

  using list = for_types<both, float, double>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// `normalize(x, axes, [out,] policies...)` divides x by its `norm` along those axes, or all if
/// none are given. Unless a guard is given, zeros stay zeros and a NaN propagates. The norm itself
/// need not fit any type.
template <detail::array_or_formula X, class... Args>
auto normalize(const X& x, Args&&... args) {
  using namespace detail;
  auto call = row_call<normalized_t<given_t<X, Args...>>, kind::guard, kind::total,
                       kind::accumulation, kind::missing>("normalize", x, args...);
  run_rows<presence_for<element_t<const X>, Args...>>(normalize_for(call, args...), call);
  return call.result();
}

/// Likewise divides x - mean by the standard deviation.
template <detail::array_or_formula X, class... Args>
auto standardize(const X& x, Args&&... args) {
  using namespace detail;
  auto call = row_call<normalized_t<given_t<X, Args...>>, kind::guard, kind::freedom,
                       kind::accumulation, kind::missing>("standardize", x, args...);
  run_rows<presence_for<element_t<const X>, Args...>>(standardize_for(call, args...), call);
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
