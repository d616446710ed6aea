#pragma once

#include <guardiv/engine/map.hpp>
#include <guardiv/engine/source.hpp>

// Runs a map whose inputs may be formulas, as one map over all their arrays.

namespace guardiv::detail::inline GUARDIV_ABI {

/// An array or a number stays one input.
template <class X>
struct fused_input {
  decltype(operand_of(std::declval<const X&>())) array;

  explicit fused_input(const X& x) : array(operand_of(x)) {}

  /// Calls `next(map, operands...)`, with this as input `K` of the map.
  template <int K, class M, class Next>
  void expand(const M& map, const Next& next) const {
    next(map, array);
  }
};

template <class Node, class... Views>
struct fused_input<expression<false, Node, Views...>> {
  using X = expression<false, Node, Views...>;
  const X& given;
  formula_map<X> inner;

  explicit fused_input(const X& x) : given(x), inner{x.node.template bind<typename X::compute>()} {}

  template <int K, class M, class Next>
  void expand(const M& map, const Next& next) const {
    [&]<int... I>(std::integer_sequence<int, I...>) {
      next(fused_map<M, K, formula_map<X>>{map, inner},
           operand<typename Views::value_type>(given.arrays[I].data, given.arrays[I])...);
    }
    (std::make_integer_sequence<int, sizeof...(Views)>{});
  }
};

template <class M, element Out, class X>
void run_fused(const M& map, const workers& threads, const operand<Out>& out,
               const fused_input<X>& x) {
  x.template expand<0>(map, [&](const auto& whole, const auto&... arrays) {
    run_map(whole, threads, out, arrays...);
  });
}

template <class M, element Out, class A, class B>
void run_fused(const M& map, const workers& threads, const operand<Out>& out,
               const fused_input<A>& a, const fused_input<B>& b) {
  b.template expand<1>(map, [&](const auto& half_done, const auto&... second) {
    a.template expand<0>(half_done, [&](const auto& whole, const auto&... first) {
      run_map(whole, threads, out, first..., second...);
    });
  });
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
