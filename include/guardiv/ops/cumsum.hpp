#pragma once

#include <guardiv/cpu/running.hpp>
#include <guardiv/math/integer_sum.hpp>
#include <guardiv/math/running.hpp>
#include <guardiv/ops/series_call.hpp>

namespace guardiv::inline GUARDIV_ABI {

/// The sum of each element and all before it along an axis, within the bound of `sum`. Integers are
/// exact, and a sum that does not fit throws `std::overflow_error` before anything is written.
template <detail::array_or_formula X, array_like Out, policy... Ps>
void cumsum(const X& x, const detail::one_axis auto& axis, Out&& out, const Ps&... policies) {
  using namespace detail;
  auto call = series_call("cumsum", x, axis, out, policies...);
  using In = typename decltype(call)::input;
  using Result = typename decltype(call)::output;
  static_assert(
      integer<In> || floating<Result>,
      "guardiv: an integer out of a cumsum needs an array of integers, so evaluate that first.");
  const auto run = [&]<class Total>(const Total& total) {
    call.template visit_result<Total::may_refuse>(
        running_job<In, Result, presence_for<In, Ps...>, Total>{total, inner_count(call)});
  };
  call.refuse = [](const char* function, std::int64_t /*index*/) { refuse_overflow(function); };
  if constexpr (integer<In>) {
    if (static_cast<double>(call.count()) <= most_to_fit<In, Result>) call.refuse = nullptr;
    run(running_integer_total<In, Result>{});
  } else {
    // A double has the digits to spare for so many narrow elements.
    if constexpr (!needs_wide<In, Result>) {
      if (call.count() <= 1 << 30) return run(running_total<In, false>{});
    }
    run(running_total<In, true>{});
  }
}

}  // namespace guardiv::inline GUARDIV_ABI
