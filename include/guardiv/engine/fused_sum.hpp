#pragma once

#include <guardiv/engine/reduce.hpp>
#include <guardiv/kernel/fused_sum.hpp>

// A formula is staged for most reductions. A sum does so little with each element that staging
// would be most of its time, so it gets kernels of its own.

namespace guardiv::detail::inline GUARDIV_ABI {

template <class C, class X>
auto map_of(const X& x) {
  if constexpr (std::same_as<X, no_mask>) {
    return no_condition{};
  } else if constexpr (formula<X> || condition<X>) {
    return formula_map<X, C>{x.node.template bind<C>()};
  } else {
    return plain_input<element_t<const X>>{};
  }
}

template <class X, class C>
inline constexpr int arrays_of = decltype(map_of<C>(std::declval<X>()))::inputs::count;

template <class X, class In, class C>
concept made_in = std::same_as<In, C> && X::tree::template in_registers<C>;

/// Whether a sum in `C` can make these values, which are `In`s, and this mask itself. With more
/// arrays, the registers would run out.
template <class X, class In, class Mask, class C>
concept fusable = ((formula<X> && made_in<X, In, C>) || (array_like<const X> && condition<Mask>)) &&
                  (std::same_as<Mask, no_mask> || made_in<Mask, typename Mask::compute, C>)&&(
                      arrays_of<X, C> + arrays_of<Mask, C> <= most_fused_arrays);

/// `run_reduction`, for a sum or a mean of `x` with these arguments.
template <class R, element In, element Out, class X, class... Args>
void run_sum(const R& reduction, arguments<In, Out>& call, const X& x, const Args&... args) {
  if constexpr (requires {
                  requires fusable < X, In, mask_t<Args...>,
                  typename R::blocks::compute > ;
                }) {
    auto value = map_of<typename R::blocks::compute>(x);
    auto condition = map_of<typename R::blocks::compute>(mask_among(args...));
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
