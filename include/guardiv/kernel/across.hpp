#pragma once

#include <guardiv/kernel/accumulator.hpp>

// The loops of a reduction whose outputs are contiguous: each lane has an output of its own.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Runs a branch for the rows and columns of outputs. There is at least a register of columns; the
/// last one steps back, so unless it need not, the output is none of the states that are merged. An
/// input after the first may have a column stride of 0, if its element is repeated for a whole
/// register. After the inputs come the centres.
template <class A>
struct across_kernel {
  template <class Arch>
  static void run(const tile& t) {
    const int leaves = t.work->leaves;
    if constexpr (A::ordered) {
      if (leaves == 8) return run_with<Arch, 8>(t);
      if (leaves == 4) return run_with<Arch, 4>(t);
      if (leaves == 2) return run_with<Arch, 2>(t);
      if (leaves == 1) return run_with<Arch, 1>(t);
    }
    run_with<Arch, 0>(t);
  }

 private:
  static constexpr int count = A::inputs::count;

  template <class Arch, int Count>
  GUARDIV_LOOP_INLINE static void run_with(const tile& t) {
    using V = lanes_for<A, typename A::compute, Arch>;
    using L = states_in<A, V>;
    constexpr std::int64_t lanes = lane_traits<V>::size;
    // Copies, since a store through bytes could otherwise change them.
    const A a = parameters_of<A>(t);
    const branch work = *t.work;
    const numbering positions = t.positions;
    const plane* const states = t.outputs;
    const plane to = states[0];
    const plane top = states[work.merges > 0 ? 1 : 0];
    const std::int64_t last = t.columns - lanes;
    plane inputs[count + 1];
    std::int64_t offsets[count][greater(Count, 2)];

    for_each_index<count + A::centred>([&](int k) GUARDIV_LOOP { inputs[k] = t.inputs[k]; });
    for_each_index<count>([&](int k) GUARDIV_LOOP {
      for_each_index<(Count == 0 ? 2 : Count)>(
          [&](int i) GUARDIV_LOOP { offsets[k][i] = work.offsets[k * most_leaves + i]; });
    });
    inputs[0].column = held_sizes(typename A::inputs{})[0];

    for (std::int64_t r = 0, rows = t.rows; r < rows; ++r) {
      for (std::int64_t c = 0;; c = lesser(c + lanes, last)) {
        const std::int64_t place = r * work.pitch + c * std::int64_t{sizeof(typename A::field)};
        auto s = work.merges > 0 ? L::load_from(top, place) : L::repeated(a.identity());
        if constexpr (Count > 0 || !A::ordered) {
          const auto address = [&](int k, int i) GUARDIV_LOOP {
            const std::int64_t* at = offsets[k];
            return inputs[k].at(r, c) + (Count == 0 ? at[0] + i * (at[1] - at[0]) : at[i]);
          };
          V centre(typename A::compute{});
          if constexpr (A::centred) centre = load<V>(inputs[count].at(r, c));
          s = a.step(s, block<V, typename A::inputs, Count, decltype(address)>{
                            address, Count == 0 ? work.leaves : Count, centre, positions});
        }
        GUARDIV_NO_UNROLL
        for (int m = 2; m <= work.merges; ++m) s = a.merge(L::load_from(states[m], place), s);
        L::store_to(to, place, s);
        if (c == last) break;
      }
    }
  }
};

/// Merges `rows` states of `Part` into each of `columns` totals, in order. The states of one output
/// are as far apart as the rows of the second input.
template <class Total, class Part = Total>
struct merge_kernel {
  template <class Arch>
  static void run(const tile& t) {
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
    const Total total = parameters_of<Total>(t);
    const plane to = t.output();
    const plane from = t.input();
    const std::int64_t pitch = t.inputs[1].row;
    for (; c + lane_traits<V>::size <= t.columns; c += lane_traits<V>::size) {
      const auto part = [&](std::int64_t r) GUARDIV_LOOP {
        const auto s = states_in<Part, V>::load_from(from, c * from.column + r * pitch);
        if constexpr (std::same_as<Total, Part>) return s;
        if constexpr (!std::same_as<Total, Part>) return Total::of(s);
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
