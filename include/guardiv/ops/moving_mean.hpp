#pragma once

#include <guardiv/cpu/moving.hpp>
#include <guardiv/math/moving.hpp>
#include <guardiv/ops/series_call.hpp>

namespace guardiv::inline GUARDIV_ABI {

/// The mean of each element and the `window - 1` before it along an axis, or as many as there are.
/// Its time has a bound for all windows, and nothing outside a window changes that window's mean.
/// One with nothing present is 0 / 0 under the guard.
template <detail::array_or_formula X, array_like Out, policy... Ps>
void moving_mean(const X& x, const detail::one_axis auto& axis, std::integral auto window,
                 Out&& out, const Ps&... policies) {
  using namespace detail;
  auto call = series_call<kind::guard>("moving_mean", x, axis, out, policies...);
  const std::int64_t length = window_in(call, window);
  using In = typename decltype(call)::input;
  using Result = typename decltype(call)::output;
  auto g = guard_of_mean<In, Result>(policies...);
  static_assert(!may_not_fit<Result, In>,
                "guardiv: an integer out of a moving mean must hold every value of the elements.");
  using Finish = finish_by_count<Result, decltype(g)>;
  constexpr presence p = presence_for<In, Ps...>;
  const Finish divide(g);
  if (element_count(call.shape()) > 0) divide.check(call.function, 1);
  using Mean = window_mean<In, Result, p, Finish, needs_wide<In, Result>>;
  call.template visit_result<drops_some(p) && Finish::checks>(
      moving_job<In, Result, p, Mean>{{divide}, length, inner_count(call)});
}

}  // namespace guardiv::inline GUARDIV_ABI
