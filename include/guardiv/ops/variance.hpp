#pragma once

#include <guardiv/engine/spread.hpp>
#include <guardiv/ops/mean.hpp>
#include <guardiv/scalar/guarded_finish.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// A variance, or its `Root`.
template <element In, element Out, std::floating_point C, presence P, class Finish, bool Root>
struct variance_reduction : spread_reduction<In, C, P> {
  Finish divide;
  double lost;

  [[nodiscard]] Out finish(const spread& s, const elements& /*all*/) const {
    const double n = s.freedom(lost);
    const double scale = s.scale;
    if constexpr (Root) {
      if (divide.keeps(n)) return convert<Out>(square_root(s.squares() / n) / scale);
      if constexpr (!Finish::replaces)
        return convert<Out>(square_root(divide.lanes(s.squares(), n)) / scale);
    }
    if (scale == 1) return divide(s.squares(), n);
    return divide.keeps(n) ? convert<Out>(s.squares() / n / scale / scale)
                           : divide.guarded(s.squares() / scale / scale, n);
  }

  [[nodiscard]] bool finish_all(const spreads<C>& all, const group& g) const {
    if constexpr (Finish::has_lanes) {
      if (all.is_scaled()) return false;
      g.store_lanes<Out>(
          [*this, all]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
            const spread_of<V> s = all.template lanes<V>(i);
            const V n = s.freedom(lost);
            const V variance = divide.lanes(s.squares(), n);
            if constexpr (Root && Finish::replaces)
              return select(divide.keeps_lanes(n), square_root(absolute(variance)), variance);
            if constexpr (Root) return square_root(variance);
            return variance;
          },
          g.out());
    }
    return Finish::has_lanes;
  }

  [[nodiscard]] bool refuses(const spread& s, const elements& /*all*/) const
      requires(drops_some(P) && Finish::checks) {
    return divide.refuses(s.freedom(lost));
  }
};

template <bool Root, element In, element Out, class... Args>
auto variance_for(const arguments<In, Out>& call, const Args&... args) {
  auto g = guard_for<Out>(args...);
  using Finish = guarded_finish<Out, double, decltype(g)>;
  const Finish divide(g);
  const double lost = pick<kind::freedom>(ddof{0}, args...).value();
  if (call.has_outputs())
    divide.check(call.function, greater(static_cast<double>(call.count()) - lost, 0.0));
  return variance_reduction<In, Out, accumulation_t<In, Out, Args...>, presence_for<In, Args...>,
                            Finish, Root>{{}, divide, lost};
}

template <bool Root, class X, class... Args>
auto find_spread(const char* function, const X& x, Args&... args) {
  auto call = reduction_call<statistic_t<given_t<X, Args...>>, kind::guard, kind::freedom,
                             kind::accumulation, kind::missing>(function, x, args...);
  run_reduction(variance_for<Root>(call, args...), call);
  return call.result();
}

struct variance_kernels {
  using list = accumulator_kernels<floating_sum<float, float, deviation_terms<>>,
                                   floating_sum<double, double, deviation_terms<>>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `mean`, and a `gd::ddof`. The guard sees n - ddof, or 0 if that is
/// negative. The result is within ½ ulp + 32·u·(itself + (8·u·mean|x|)²).
template <detail::array_or_formula X, class... Args>
auto variance(const X& x, Args&&... args) {
  return detail::find_spread<false>("variance", x, args...);
}

/// The root of that, which is finite wherever it fits. A guard's fallback is the result itself.
template <detail::array_or_formula X, class... Args>
auto stddev(const X& x, Args&&... args) {
  return detail::find_spread<true>("stddev", x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
