#pragma once

#include <guardiv/math/accumulator.hpp>

// An operation along axes is a program. It knows no memory, stride, thread or instruction set, and
// asks an executor's `rows`, which are some outputs and their elements, for these verbs:
//
// - `fold(accumulator, values...)`: for each output, a total of its elements. `[k]` is the value of
//   its k-th sum, `only<Total>(k)` that sum as a total of its own, and `field(f)` the value of a
//   field. `fold_again(totals, ...)` replaces some.
// - `each<R>(f, values...)`: for each output, `f` of its values, as an `R`.
// - `any(test, values...)`: whether some output passes the test. All then take the same branch, so
//   that must leave the bits of the others as they would have been.
// - `keep(map, values...)`: the same outputs with new elements, made once where there is room.
//   `replace` may make them in place, for a program that needs the old ones no more.
// - `map(map, values...)` stores a result for each element, and `store<Out>(f, values...)` one for
//   each output, which may be `fitted`.
// - `refuse(test, values...)` makes an error of each output that passes the test. If the rows say
//   `only_refuses()`, nothing else that the program does has any effect.
//
// A value is a number for each output, and a plain number is the same for all. `f` and `test` work
// on lanes of doubles, unless the verb names another type. The inputs of an accumulator or a map
// are bound by their role: to the values in turn, to the elements and the further arrays in turn or
// by number, or to the mask.
//
// Besides, `count()` is a value with the number of elements of each output, `longest()` the
// greatest of those, `ones<T>()` a value of 1 that another can be assigned to, `first_of<T, K>()`
// the first element of array K, `first(n)` the rows cut to n elements, `mask()` and `further<K>()`
// the same rows with the mask or array K as their elements, `with_input<K>(rows)` the same with the
// elements of other rows as input K or, for -1, as the mask, and `elements<P>()` a value that can
// read an output's elements again, `singly`. `several` says whether the executor may work on more
// than one output at a time, all of one length. If so, `shares<K>()` says whether array K is the
// same for all, so that a fold of it alone costs next to nothing.

namespace guardiv::detail::inline GUARDIV_ABI {

/// In place of a lane type: `f` gets one number of each value at a time, in the value's own type.
struct singly {};

/// For a verb that only passes a value on.
struct unchanged {
  template <class V>
  GUARDIV_MATH V operator()(const V& x) const {
    return x;
  }
};

/// A program has `inputs`, the types that it reads the elements and any further arrays in, and a
/// call operator that takes the rows. One that maps has an `output`, the type that it stores. One
/// that as a rule reads its elements once names that accumulator as its `first_pass`, and one that
/// then maps them as its `fold_before_map`.
struct program {
  /// Whether it calls `refuse`. It then has a trial run, before anything is written.
  static constexpr bool may_refuse = false;
};

/// Whether a program is one pass that may take the elements in any order. It says so with a member
/// of this name.
template <class Program>
concept any_order = Program::any_order;

/// Whether its accumulators ask for the positions of elements. It says so likewise.
template <class Program>
concept uses_positions = Program::uses_positions;

/// What a program that maps stores for an absent element: its `absent`, or else 0.
template <class Program>
inline constexpr double absent_result = 0;
template <class Program>
requires requires { Program::absent; }
inline constexpr double absent_result<Program> = Program::absent;

/// Whether a program stores integers that may not fit, for outputs of so many elements. It says so
/// with a member of this name.
template <class Program>
bool may_overflow(const Program& p, std::int64_t count) {
  if constexpr (requires { p.may_overflow(count); }) return p.may_overflow(count);
  return false;
}

/// The map `M` with a mask as its last input. Where that is 0 it gives `absent`.
template <class M>
struct masked_map {
  using compute = typename M::compute;
  using inputs = joined<typename M::inputs, types<mask_input>>;
  using outputs = typename M::outputs;
  using array_numbers = array_numbers_t<M>;
  static constexpr bool one_by_one = detail::one_by_one<M>;

  M map;
  compute absent;

  template <class V, class... More>
  GUARDIV_MATH auto operator()(const V& first, const More&... more) const {
    const V lanes[] = {first, more...};
    auto result = apply(lanes, std::make_integer_sequence<int, sizeof...(More)>{});
    using R = decltype(result);
    return select(lanes[sizeof...(More)] == V(0), R(static_cast<lane_t<R>>(absent)), result);
  }

 private:
  template <class V, int... I>
  GUARDIV_MATH auto apply(const V* lanes, std::integer_sequence<int, I...> /*inputs*/) const {
    return map(lanes[I]...);
  }
};

/// A map, under the mask if there is one.
template <presence P, map_description M>
GUARDIV_MATH auto under_mask(const M& map, typename M::compute absent = 0) {
  if constexpr (has_mask(P)) return masked_map<M>{map, absent};
  if constexpr (!has_mask(P)) return map;
}

/// A map of an element of type `In`, `Values` values of its row and `Arrays` further arrays.
template <class In, element Out, std::floating_point C, int Values, int Arrays = 0>
struct row_map {
  using compute = C;
  using inputs = joined<types<In>, repeated_type<per_row<C>, Values>, repeated_type<C, Arrays>>;
  using outputs = types<Out>;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
