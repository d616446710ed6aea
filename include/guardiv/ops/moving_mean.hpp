#pragma once

#include <guardiv/cpu/moving_mean.hpp>
#include <guardiv/ops/call.hpp>

namespace guardiv {
inline namespace GUARDIV_ABI {

/// The mean of each element and the `window - 1` before it along an axis, or as many as there are.
/// Its time has a bound for all windows, and nothing outside a window changes that window's mean.
/// One with nothing present is 0 / 0 under the guard.
template <detail::array_or_formula X, array_like Out, policy... Ps>
void moving_mean(const X& x, const detail::one_axis auto& axis, std::integral auto window,
                 Out&& out, const Ps&... policies) {
  using namespace detail;
  accepts<kind::guard, kind::missing, kind::mask, kind::execution>::check<Ps...>();
  const axes list = single_axis("moving_mean", axis);
  auto call =
      row_call<double, kind::guard, kind::missing>("moving_mean", x, list, out, policies...);
  if (window < 1)
    fail<std::invalid_argument>(call.function, "the window must be at least 1, but is ",
                                to_count(window));
  using In = typename decltype(call)::input;
  using Result = typename decltype(call)::output;
  auto g = guard_of_mean<In, Result>(policies...);
  if constexpr (integer<In> && integer<Result>) {
    static_assert(
        holds<Result>(limits<In>::lowest()) && holds<Result>(limits<In>::max()),
        "guardiv: an integer out of a moving mean must hold every value of the elements.");
  }
  using Finish = finish_by_count<Result, decltype(g)>;
  constexpr presence p = presence_for<In, Ps...>;
  const std::int64_t inner = element_count(reduced_shape(call.shape(), 2 * call.axes - 1, false));
  const moving_mean_job<In, Result, p, Finish> self{
      Finish(g),
      static_cast<std::int64_t>(
          lesser<std::uint64_t>(unsigned_abs(window), unsigned_abs(call.count()))),
      inner};
  if (element_count(call.shape()) > 0) self.divide.check(call.function, 1);
  const strided& to = numbers_of<has_vectors<X>>(out);
  call.template visit<drops_some(p) && Finish::checks>(
      self, state<source, 1>{{source_of(to, read_as<Result>)}});
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
