#pragma once

#include <guardiv/math/norm.hpp>
#include <guardiv/ops/call_forms.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <class... Args>
inline constexpr total_kind total_among =
    decltype(pick<kind::total>(by::l2, std::declval<Args>()...))::which;

template <element In, element Out, class... Args>
auto norm_for() {
  using C = accumulation_t<In, Out, Args...>;
  return norm_program<read_t<In, C>, C, total_among<Args...>, presence_for<In, Args...>, Out>{};
}

struct norm_kernels {
  template <class C>
  using all =
      fold_kernels_of<floating_sum<C, C, power_terms<1>>, floating_sum<C, C, power_terms<2>>,
                      greatest_magnitude<C, C, presence::all>>;
  using list = for_types<all, float, double>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `sum`, and a `gd::by`, which is `l2` unless given. An l1 or l2 norm is
/// within ½ ulp + 8·u of itself, for huge and tiny elements too. That of no elements is 0.
template <detail::array_or_formula X, class... Args>
auto norm(const X& x, Args&&... args) {
  using namespace detail;
  auto call = reduction_call<statistic_t<given_t<X, Args...>>, kind::total, kind::accumulation,
                             kind::missing>("norm", x, args...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  call.run(norm_for<In, Out, Args...>());
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
