#pragma once

#include <guardiv/engine/map.hpp>
#include <guardiv/engine/source.hpp>

// Runs a map whose inputs may be formulas, as one map over all their arrays.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Calls `next` with the arrays of a formula, as the inputs of a map.
template <class Node, class... Views, class Next>
void with_arrays(const expression<false, Node, Views...>& x, const Next& next) {
  [&]<int... I>(std::integer_sequence<int, I...>) {
    next(formula_array<typename Views::value_type>{x.arrays[I]}...);
  }
  (std::make_integer_sequence<int, sizeof...(Views)>{});
}

/// An input of a map that computes in `C`. An array or a number stays one input.
template <class X, class C>
struct fused_input {
  decltype(operand_of(std::declval<const X&>())) array;

  explicit fused_input(const X& x) : array(operand_of(x)) {}

  /// Calls `next(map, operands...)`, with this as input `K` of the map.
  template <int K, class M, class Next>
  void expand(const M& map, const Next& next) const {
    next(map, array);
  }
};

template <formula X, class C>
struct fused_input<X, C> {
  const X& given;
  formula_map<X, C> inner;

  explicit fused_input(const X& x) : given(x), inner{x.node.template bind<C>()} {}

  template <int K, class M, class Next>
  void expand(const M& map, const Next& next) const {
    with_arrays(given, [&](auto... arrays) {
      next(fused_map<M, K, formula_map<X, C>>{map, inner}, arrays...);
    });
  }
};

template <class M, element Out, class A, class B, class C>
void run_fused(const M& map, const workers& threads, const operand<Out>& out,
               const fused_input<A, C>& a, const fused_input<B, C>& b) {
  b.template expand<1>(map, [&](const auto& half_done, const auto&... second) {
    a.template expand<0>(half_done, [&](const auto& whole, const auto&... first) {
      run_map(whole, threads, out, first..., second...);
    });
  });
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
