#pragma once

#include <guardiv/cpu/series.hpp>
#include <guardiv/ops/call_forms.hpp>

// What the functions share that walk along one axis and store a result at each position.

namespace guardiv::detail::inline GUARDIV_ABI {

template <class... Kinds, class X, class Out, policy... Ps>
GUARDIV_HOST_INLINE auto series_call(const char* function, const X& x, const one_axis auto& axis,
                                     Out& out, const Ps&... policies) {
  accepts<kind::missing, kind::mask, kind::execution, Kinds...>::template check<Ps...>();
  const axes list = single_axis(function, axis);
  return row_call<double, kind::missing, Kinds...>(function, x, list, out, policies...);
}

/// The number of elements from one position along the axis to the next, in row-major order.
template <class Call>
std::int64_t inner_count(const Call& call) {
  return element_count(reduced_shape(call.shape(), 2 * call.axes - 1, false));
}

/// A window that is no longer than the axis.
template <class Call>
std::int64_t window_in(const Call& call, std::integral auto window) {
  if (window < 1)
    fail<std::invalid_argument>(call.function, "the window must be at least 1, but is ",
                                to_count(window));
  return static_cast<std::int64_t>(
      lesser<std::uint64_t>(unsigned_abs(window), unsigned_abs(call.count())));
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
