#pragma once

#include <guardiv/cpu/tile.hpp>
#include <guardiv/math/accumulator.hpp>
#include <guardiv/simd/arithmetic.hpp>
#include <guardiv/simd/memory.hpp>

// The states of accumulators in registers and in memory.

namespace guardiv::detail::inline GUARDIV_ABI {

/// One register of `T`, or a line of them, unless `A` works on single numbers.
template <class A, class T, class Arch>
using lanes_for =
    std::conditional_t<one_by_one<A>, T, single<std::conditional_t<one_by_one<A>, int, T>, Arch>>;
template <class A, class Arch, class T = typename A::compute>
using line_for =
    std::conditional_t<one_by_one<A>, T, line<std::conditional_t<one_by_one<A>, int, T>, Arch>>;

/// The states of as many outputs as `Lanes` has, or of one. In memory, each field is a row.
template <class A, class Lanes>
struct states_in {
  using field = typename A::field;
  using W = rebind_t<field, Lanes>;
  using S = state<W, A::fields>;
  static constexpr bool scalar = std::same_as<W, field>;

  GUARDIV_LOOP_INLINE static S repeated(const state_of<A>& one) {
    S s;
    for_each_index<A::fields>([&](int f) GUARDIV_LOOP { s[f] = W(one[f]); });
    return s;
  }

  GUARDIV_LOOP_INLINE static S load_from(const plane& from, std::int64_t offset) {
    S s;
    for_each_index<A::fields>([&](int f) GUARDIV_LOOP {
      if constexpr (scalar) s[f] = *reinterpret_cast<const W*>(from.at(f) + offset);
      if constexpr (!scalar) s[f] = load<W>(from.at(f) + offset);
    });
    return s;
  }

  GUARDIV_LOOP_INLINE static void store_to(const plane& to, std::int64_t offset, const S& s) {
    for_each_index<A::fields>([&](int f) GUARDIV_LOOP {
      if constexpr (scalar) *reinterpret_cast<W*>(to.at(f) + offset) = s[f];
      if constexpr (!scalar) store<field>(to.at(f) + offset, s[f]);
    });
  }
};

/// Merges `rows` states of `Part` into each of `columns` totals, in order. The states of one output
/// are as far apart as the rows of the second input.
template <class Total, class Part = Total>
struct merge_kernel {
  template <class Arch>
  GUARDIV_WHOLE static void run(const tile& t) {
    using V = lanes_for<Total, typename Part::field, Arch>;
    std::int64_t done = 0;
    if (!one_by_one<Total> && t.input().column == sizeof(typename Part::field))
      done = merge<V>(t, 0);
    merge<typename Part::field>(t, done);
  }

 private:
  template <class V>
  GUARDIV_LOOP_INLINE static std::int64_t merge(const tile& given, std::int64_t c) {
    using L = states_in<Total, V>;
    const tile t = given;
    const auto& total = parameters_of<Total>(t);
    const plane to = t.output();
    const plane from = t.input();
    const std::int64_t pitch = t.inputs[1].row;
    for (; c + lane_traits<V>::size <= t.columns; c += lane_traits<V>::size) {
      const auto part = [&](std::int64_t r) GUARDIV_LOOP {
        const auto s = states_in<Part, V>::load_from(from, c * from.column + r * pitch);
        return as_total<Total, Part>(s);
      };
      auto s = t.fresh ? part(0) : L::load_from(to, c * to.column);
      GUARDIV_NO_UNROLL
      for (std::int64_t r = t.fresh ? 1 : 0; r < t.rows; ++r) s = total.merge(s, part(r));
      L::store_to(to, c * to.column, s);
    }
    return c;
  }
};

/// The layout of a state, which is all that a total needs to know of an accumulator.
template <class Field, int Fields>
struct fields_of {
  using field = Field;
  static constexpr int fields = Fields;
};

/// The kernel that takes the states of blocks into totals.
template <class A>
using absorb_kernel =
    merge_kernel<total_t<A>, std::conditional_t<std::same_as<total_t<A>, A>, A,
                                                fields_of<typename A::field, A::fields>>>;

}  // namespace guardiv::detail::inline GUARDIV_ABI
