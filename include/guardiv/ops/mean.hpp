#pragma once

#include <guardiv/ops/sum.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// The mean of a call's elements, which are read as `Read`, into `Out`.
template <element Out, element Read, class Call, class... Args>
GUARDIV_HOST_INLINE auto mean_for(Call& call, const Args&... args) {
  using In = typename Call::input;
  constexpr presence p = presence_for<In, Args...>;
  static_assert((integer<In> && integer<Out>) || !has<kind::rounding, Args...>,
                "guardiv: a mean takes a rounding only from integers into an integer out.");
  auto g = guard_of_mean<In, Out>(args...);
  using Finish = finish_by_count<Out, decltype(g)>;
  Finish divide(g);
  call.check_count(divide);
  if constexpr (integer<In>) {
    auto rounding = pick<kind::rounding>(rounding::nearest, args...);
    return integer_mean_program<In, p, Out, Finish, decltype(rounding)>{divide, rounding};
  } else if constexpr (asks_exact<Args...>) {
    return exact_program<compute_t<In>, p, Out, Finish>{divide};
  } else {
    using C = accumulation_t<In, Out, Args...>;
    return mean_program<summed_t<Read, C>, C, p, Out, Finish>{divide};
  }
}

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// `mean(x, policies...)` or `mean(x, axes, [out,] policies...)`.
///
/// The mean of finite values is finite. That of no values is 0 / 0 under the guard. Into an integer
/// `out`, a mean of integers is the exact quotient under `rounding::nearest`, or the rounding
/// given.
template <detail::array_or_formula X, class... Args>
auto mean(const X& x, Args&&... args) {
  using namespace detail;
  refuse_accumulation_of_integers<const X, Args...>();
  auto call = reduction_call<statistic_t<given_t<X, Args...>>, kind::guard, kind::rounding,
                             kind::accumulation, kind::missing>("mean", x, args...);
  using In = typename decltype(call)::input;
  call.run(mean_for<typename decltype(call)::output, In>(call, args...));
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
