#pragma once

#include <guardiv/engine/spread.hpp>
#include <guardiv/ops/mean.hpp>
#include <guardiv/scalar/guarded_finish.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <element In, element Out, std::floating_point C, presence P, class Finish>
struct variance_reduction : spread_reduction<In, C, P> {
  Finish divide;
  double lost;

  [[nodiscard]] Out finish(const spread& s, const elements& /*all*/) const {
    const double n = s.freedom(lost);
    const double scale = s.scale;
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
            return divide.lanes(s.squares(), s.freedom(lost));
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

template <element In, element Out, class... Args>
auto variance_for(const arguments<In, Out>& call, const Args&... args) {
  auto g = guard_for<double>(args...);
  using Finish = guarded_finish<Out, double, decltype(g)>;
  const Finish divide(g);
  const double lost = pick<kind::freedom>(ddof{0}, args...).value();
  if (call.has_outputs())
    divide.check(call.function, greater(static_cast<double>(call.count()) - lost, 0.0));
  return variance_reduction<In, Out, accumulation_t<In, Out, Args...>, presence_for<In, Args...>,
                            Finish>{{}, divide, lost};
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
  using namespace detail;
  auto call = reduction_call<statistic_t<given_t<X>>, kind::guard, kind::freedom,
                             kind::accumulation, kind::missing>("variance", x, args...);
  run_reduction(variance_for(call, args...), call);
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
