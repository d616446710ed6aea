#pragma once

#include <guardiv/cpu/moving.hpp>
#include <guardiv/math/moving.hpp>
#include <guardiv/ops/series_call.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <bool Root, class X, class Out, policy... Ps>
void move_spread(const char* function, const X& x, const one_axis auto& axis,
                 std::integral auto window, Out& out, const Ps&... policies) {
  auto call = series_call<kind::guard, kind::freedom>(function, x, axis, out, policies...);
  const std::int64_t length = window_in(call, window);
  using In = typename decltype(call)::input;
  using Result = typename decltype(call)::output;
  static_assert(floating<Result>, "guardiv: a moving variance needs a floating out.");
  auto g = guard_for<Result>(policies...);
  using Finish = guarded_finish<Result, double, decltype(g)>;
  constexpr presence p = presence_for<In, Ps...>;
  const Finish divide(g);
  const double lost = pick<kind::freedom>(ddof{0}, policies...).value();
  if (element_count(call.shape()) > 0) divide.check(function, freedom(1.0, lost));
  const auto run = [&]<class Variance>(const Variance& variance) {
    call.template visit_result<drops_some(p) && Finish::checks>(
        moving_job<In, Result, p, Variance>{variance, length, inner_count(call)});
  };
  // The sums of a longer window could cancel the digits that a double has to spare.
  if constexpr (!needs_wide<In, Result> && sizeof(Result) < 8) {
    if (length <= 1 << 15)
      return run(window_variance<In, drops_some(p), Finish, false, Root>{divide, lost});
  }
  run(window_variance<In, drops_some(p), Finish, true, Root>{divide, lost});
}

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// The variance of each window of `moving_mean`, with a `gd::ddof`. It is never negative, is 0 for
/// equal elements, and loses no digit to an offset that they share.
template <detail::array_or_formula X, array_like Out, policy... Ps>
void moving_variance(const X& x, const detail::one_axis auto& axis, std::integral auto window,
                     Out&& out, const Ps&... policies) {
  detail::move_spread<false>("moving_variance", x, axis, window, out, policies...);
}

/// The root of that, which is finite wherever it fits.
template <detail::array_or_formula X, array_like Out, policy... Ps>
void moving_stddev(const X& x, const detail::one_axis auto& axis, std::integral auto window,
                   Out&& out, const Ps&... policies) {
  detail::move_spread<true>("moving_stddev", x, axis, window, out, policies...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
