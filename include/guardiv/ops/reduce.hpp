#pragma once

#include <guardiv/math/reduce.hpp>
#include <guardiv/ops/call_forms.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <class... Args>
auto reduction_among(const Args&... args) {
  static_assert(has<kind::reduction, Args...>,
                "guardiv: reduce needs a policy of gd::kind::reduction.");
  return pick<kind::reduction>(0, args...);
}

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `sum`, with a `reduction_policy` among the policies.
template <detail::array_or_formula X, class... Args>
auto reduce(const X& x, Args&&... args) {
  using namespace detail;
  auto user = reduction_among(args...);
  auto call =
      reduction_call<decltype(user.finish(user.identity(), std::int64_t{})), kind::reduction>(
          "reduce", x, args...);
  const user_program<typename decltype(call)::input, presence_for<int, Args...>,
                     typename decltype(call)::output, decltype(user)>
      p{{}, {}, user};
  call.run(p);
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
