#pragma once

#include <guardiv/math/weighted_mean.hpp>
#include <guardiv/ops/call_forms.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <element In, element Weight>
using weighted_mean_t =
    std::conditional_t<floating<In> || floating<Weight>,
                       compute_t<In, std::conditional_t<floating<Weight>, Weight, In>>, double>;

struct weighted_kernels {
  using list = fold_kernels_of<floating_sum<float, float, weighted_terms<float>>,
                               floating_sum<float, float, product_terms<float>>,
                               floating_sum<float, float, weight_terms>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Σ w·x / Σ w under a guard, with the further arguments of `mean`. The weights broadcast to `x`,
/// and may be a `bool` mask. A weight of 0 makes its element absent, even a NaN.
template <detail::array_or_formula X, detail::array_or_formula Weights, class... Args>
auto weighted_mean(const X& x, const Weights& weights, Args&&... args) {
  using namespace detail;
  using Weight = weight_t<Weights, Args...>;
  const argument<Weights, Weight, has_vectors<X>> w("weighted_mean", weights);
  auto call = reduction_call<weighted_mean_t<given_t<X, Args...>, Weight>, kind::guard,
                             kind::accumulation, kind::missing>("weighted_mean", x, args...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  using Read = compute_t<In, Weight>;
  auto g = guard_for<Out>(args...);
  using Finish =
      guarded_finish<Out, std::conditional_t<floating<Weight>, Weight, double>, decltype(g)>;
  constexpr presence p = presence_for<std::conditional_t<floating<Weight>, Weight, In>, Args...>;
  call.run(
      weighted_mean_program<std::conditional_t<long_integer<In>, In, Read>, Read,
                            compute_t<accumulation_t<In, Out, Args...>, Weight>, p, Out, Finish>{
          Finish(g)},
      w);
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
