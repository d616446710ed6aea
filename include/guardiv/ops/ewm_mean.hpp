#pragma once

#include <guardiv/cpu/running.hpp>
#include <guardiv/math/running.hpp>
#include <guardiv/ops/series_call.hpp>

namespace guardiv::inline GUARDIV_ABI {

/// Σ w·x / Σ w of each element and all before it along an axis, with w = (1 - alpha)^age. An absent
/// element has no weight, and still ages the others.
template <detail::array_or_formula X, array_like Out, policy... Ps>
void ewm_mean(const X& x, const detail::one_axis auto& axis, double alpha, Out&& out,
              const Ps&... policies) {
  using namespace detail;
  auto call = series_call<kind::guard>("ewm_mean", x, axis, out, policies...);
  if (is_nan(alpha) || alpha <= 0 || alpha > 1)
    fail<std::invalid_argument>(call.function, "alpha must be above 0 and at most 1");
  using In = typename decltype(call)::input;
  using Result = typename decltype(call)::output;
  static_assert(floating<Result>, "guardiv: an exponential mean needs a floating out.");
  auto g = guard_for<Result>(policies...);
  using Finish = guarded_finish<Result, double, decltype(g)>;
  constexpr presence p = presence_for<In, Ps...>;
  const Finish divide(g);
  if (element_count(call.shape()) > 0) divide.check(call.function, 1);
  const auto run = [&]<class Mean>(const Mean& mean) {
    call.template visit_result<Mean::may_refuse>(
        running_job<In, Result, p, Mean>{mean, inner_count(call)});
  };
  // A double has the digits to spare for the steps that a narrow element is felt for.
  if constexpr (!needs_wide<In, Result> && sizeof(Result) < 8) {
    if (alpha >= 0x1p-24) return run(decaying_mean<In, p, Finish, false>(divide, alpha));
  }
  run(decaying_mean<In, p, Finish, true>(divide, alpha));
}

}  // namespace guardiv::inline GUARDIV_ABI
