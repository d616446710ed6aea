#pragma once

#include <guardiv/engine/reduce.hpp>
#include <guardiv/kernel/fused_sum.hpp>

// A formula is staged for most reductions. A sum does so little with each element that staging
// would be most of its time, so it gets kernels of its own.

namespace guardiv::detail::inline GUARDIV_ABI {

template <class X>
auto map_of(const X& x) {
  if constexpr (std::same_as<X, no_mask>) {
    return no_condition{};
  } else if constexpr (formula<X> || condition<X>) {
    return formula_map<X>{x.node.template bind<typename X::compute>()};
  } else {
    return plain_input<element_t<const X>>{};
  }
}

template <class X>
inline constexpr int arrays_of = decltype(map_of(std::declval<X>()))::inputs::count;

template <class X, class C>
concept computed_in = std::same_as<typename X::compute, C>;

/// Whether a sum in `C` can make these values and this mask itself. With more arrays, the registers
/// would run out.
template <class X, class Mask, class C>
concept fusable = (computed_in<X, C> || (array_like<const X> && condition<Mask>)) &&
                  (computed_in<Mask, C> ||
                   std::same_as<Mask, no_mask>)&&(arrays_of<X> + arrays_of<Mask> <=
                                                  most_fused_arrays);

/// `run_reduction`, for a sum or a mean of `x` with these arguments.
template <class R, element In, element Out, class X, class... Args>
void run_sum(const R& reduction, arguments<In, Out>& call, const X& x, const Args&... args) {
  if constexpr (requires {
                  requires fusable < X, mask_t<Args...>,
                  typename R::blocks::compute > ;
                }) {
    auto value = map_of(x);
    auto condition = map_of(mask_among(args...));
    using A = fused_sum<typename R::blocks, decltype(value), decltype(condition)>;
    const A sum{{}, value, condition};
    const fused_kernels fused{kernel_for<along_kernel<A>>(), kernel_for<across_kernel<A>>(), &sum};
    call.fused = &fused;
    run_reduction(reduction, call);
    call.fused = nullptr;
  } else {
    run_reduction(reduction, call);
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
