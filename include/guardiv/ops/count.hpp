#pragma once

#include <guardiv/ops/sum.hpp>

namespace guardiv::inline GUARDIV_ABI {

/// How many elements a mask has present, with the arguments of `sum`. The mask is as in `where`.
template <class Mask, class... Args>
requires detail::condition<Mask> || array_like<const Mask>
auto count(const Mask& mask, Args&&... args) {
  using namespace detail;
  // Ones add up exactly: the sum of a block is small, and a total has 53 bits.
  const auto ones = select(lazy(where(mask).mask), 1, 0);
  auto call = reduction_call<std::int64_t>("count", ones, args...);
  using Out = typename decltype(call)::output;
  if constexpr (integer<Out>) {
    if (call.has_outputs() && !holds<Out>(call.count()))
      fail<std::invalid_argument>("count", "a count of ", call.count(),
                                  " does not fit the elements of out");
  }
  call.run(sum_for<typename decltype(call)::input, Out, Args...>());
  return call.result();
}

}  // namespace guardiv::inline GUARDIV_ABI
