#pragma once

#include <guardiv/cpu/argument.hpp>

// A formula is staged for most programs. One that reads its elements once does so little with each
// that staging would be most of its time, so its kernels make the values and the mask themselves.

namespace guardiv::detail::inline GUARDIV_ABI {

/// An argument as a part of a `fused_pass` in `C`. An array is read as `Held`.
template <class C, class Held, class Argument>
auto map_of([[maybe_unused]] const Argument& x) {
  if constexpr (requires { x.node; }) {
    return formula_map<typename Argument::X, C>{x.node.template bind<C>()};
  } else if constexpr (requires { x.array; }) {
    return plain_input<Held>{};
  } else {
    return no_condition{};
  }
}

template <class X, class In, class C>
concept made_in = std::same_as<In, C> && !has_totals<X> && X::tree::template in_registers<C>;

/// Whether a pass in `C` can make the values of `X`, which are `In`s, or its mask.
template <class X, class In, class Mask, class C>
concept fusable = ((formula<X> && made_in<X, In, C>) || (array_like<const X> && condition<Mask>)) &&
                  (std::same_as<Mask, no_mask> || made_in<Mask, typename Mask::compute, C>);

template <accumulator A, accumulator Fused, bool Several>
fused_kernels fused_kernels_of(const auto& parameters) {
  return {along_kernel_for<A, Several>(), along_kernel_for<Fused, Several>(),
          across_kernel_for<Fused, Several>(), Fused::inputs::count, &parameters};
}

/// Calls `run(kernels)` with those that fuse the first pass of a program with the formulas of a
/// call, or with null if the registers would run out.
template <class Program, class Call, class Run>
GUARDIV_HOST_INLINE void with_fused_kernels(const Call& call, const Run& run) {
  using A = typename Program::first_pass;
  auto value = map_of<made_t<A>, nth<0, typename Program::inputs>>(call.values);
  auto condition = map_of<made_t<A>, made_t<A>>(call.mask);
  using Fused = fused_pass<A, decltype(value), decltype(condition)>;
  if constexpr (Fused::inputs::count > most_fused_arrays) {
    run(nullptr);
  } else {
    const Fused pass{{}, value, condition};
    fused_kernels kernels = fused_kernels_of<A, Fused, Call::several>(pass);
    // A condition is often on the very arrays of the values.
    if constexpr (std::same_as<typename decltype(value)::inputs,
                               typename decltype(condition)::inputs>) {
      const strided* arrays[Fused::inputs::count];
      call.list_arrays(arrays);
      using Twice = fused_pass<A, decltype(value), decltype(condition), true>;
      if (repeats_first_half(arrays)) kernels = fused_kernels_of<A, Twice, Call::several>(pass);
    }
    run(&kernels);
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
