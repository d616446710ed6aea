#pragma once

#include <guardiv/engine/fused.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <element Out, class X, policy... Ps>
void evaluate_into(const X& x, const operand<Out>& out, const Ps&... policies) {
  accepts<kind::execution>::check<Ps...>();
  using C = element_t<const X>;
  const fused_input<X> input(x);
  check_output("evaluate", out, shape_of("evaluate", x));
  if (element_count(out.shape) > 0)
    run_fused(conversion<Out, C>{}, workers_for(policies...), out, input);
}

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Stores a formula in `out`, which has its shape and may overlap its arrays. The numbers are
/// converted as those of `divide` are.
template <detail::array_or_formula X, array_like Out, policy... Ps>
requires(!array_like<X>) void evaluate(const X& formula, Out&& out, const Ps&... policies) {
  detail::require_like_items<const X, Out>();
  detail::evaluate_into(formula, detail::operand_of(out), policies...);
}

/// A formula as a new tensor of its compute type.
template <detail::array_or_formula X, policy... Ps>
requires(!array_like<X>) [[nodiscard]] auto evaluate(const X& formula, const Ps&... policies) {
  tensor<detail::item_t<const X>> result(detail::for_overwrite{"evaluate"},
                                         detail::shape_of("evaluate", formula));
  evaluate(formula, result, policies...);
  return result;
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
