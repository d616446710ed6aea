#pragma once

#include <guardiv/cpu/states.hpp>
#include <guardiv/plan/order.hpp>

// The loop of a fold whose outputs are contiguous: each lane has an output of its own.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Some turns of a `block_tree`.
struct across_work {
  const turn* turns;
  const turn* end;
  /// The turn that ends the block, and leaves its states in the output.
  const turn* last;

  /// For each input, the bytes from its plane to each leaf.
  const std::int64_t* const* offsets;
  /// The states that wait, with a row for each level and field.
  plane stack;
  /// The bytes from the output's states for one row of the tile to those for the next.
  std::int64_t pitch;
  /// If there are fewer of these than columns, the columns are then halved down to them.
  std::int64_t outputs;
};

/// Runs the turns for the rows and columns of outputs. There is at least a line of columns, and the
/// last one steps back. An input after the first may have a column stride of 0, if its element is
/// repeated for a whole line.
template <accumulator A>
struct across_kernel {
  template <class Arch>
  GUARDIV_WHOLE static void run(const tile& t) {
    using V = line_for<A, Arch>;
    using L = states_in<A, V>;
    // Copies, since a store through bytes could otherwise change them.
    const auto& a = parameters_of<A>(t);
    const auto work = read<across_work>(static_cast<const std::byte*>(t.work));
    std::int64_t first = 0;
    for (const turn* now = work.turns; now != work.end; first += now++->leaves) {
      if constexpr (A::ordered) {
        if (now->leaves >= 8) take_turn<V, 8>(a, t, work, now, first);
        if (now->leaves / 4 == 1) take_turn<V, 4>(a, t, work, now, first);
      }
      if (!A::ordered || now->leaves < 4) take_turn<V, 0>(a, t, work, now, first);
    }
    if constexpr (lanes > 1) {
      plane states = t.output();
      for (std::int64_t half = t.columns / 2, rows = t.rows; half >= work.outputs; half /= 2) {
        for (std::int64_t c = 0; c < half; c += lanes) {
          for (std::int64_t r = 0, at = c * size; r < rows; ++r, at += work.pitch)
            L::store_to(states, at,
                        a.merge(L::load_from(states, at), L::load_from(states, at + half * size)));
        }
      }
    }
  }

 private:
  static constexpr int count = A::inputs::count;
  static constexpr std::int64_t lanes = line_lanes<A>;
  static constexpr std::int64_t size = sizeof(typename A::field);

  /// A turn whose first `Leaves` are a whole tree. They start at leaf `first`.
  template <class V, int Leaves>
  GUARDIV_LOOP_INLINE static void take_turn(const A& a, const tile& t, const across_work& work,
                                            const turn* now, std::int64_t first) {
    using L = states_in<A, V>;
    const int leaves = now->leaves;
    const std::int64_t* offsets[count];
    for_each_index<count>([&](int k) GUARDIV_LOOP { offsets[k] = work.offsets[k] + first; });
    const bool fetches =
        (Leaves == 8 || !A::ordered) && t.memory != traffic::cached && now + 1 != work.end;
    const std::int64_t ahead = fetches ? offsets[0][leaves] - offsets[0][0] : 0;
    const std::int64_t last = t.columns - lanes, level = A::fields * work.stack.row;
    const std::int64_t above = now->merges * level,
                       taken = ((t.columns + lanes - 1) & -lanes) * size;
    // The states of the last line wait in a place of their own, and step back only in the output.
    const bool ends = now == work.last;
    const std::int64_t last_place = ends ? last * size : taken, pitch = ends ? work.pitch : taken;
    plane waiting{work.stack.data + now->level * level, work.stack.row, size};
    plane to = ends ? copy_of(t.output()) : waiting;
    for (std::int64_t r = 0; r < t.rows; ++r, waiting.data += taken, to.data += pitch) {
      plane inputs[count];
      for_each_index<count>([&](int k) GUARDIV_LOOP {
        inputs[k] = {apart(t.inputs[k].at(r)), 0, t.inputs[k].column};
      });
      inputs->column = sizeof(held_t<nth<0, typename A::inputs>>);
      for (std::int64_t c = 0, place = 0;; c = lesser(c + lanes, last), place += lanes * size) {
        const std::byte* firsts[count];
        for_each_index<count>([&](int k) GUARDIV_LOOP { firsts[k] = apart(inputs[k].at(0, c)); });
        for (int i = 0; __builtin_expect(ahead != 0, 0) && i < leaves; ++i)
          prefetch<2>(firsts[0], offsets[0][i] + ahead);
        // A tree is whole before it meets others, but a list goes on from the last state.
        auto s =
            !A::ordered && above > 0 ? L::load_from(waiting, place) : L::repeated(a.identity());
        const auto step = [&]<int Size>(constant<Size>, int from) GUARDIV_LOOP {
          const auto load_input = [&]<int K, class As>(constant<K>, As*, int i) GUARDIV_LOOP {
            using Form = nth<K, typename A::inputs>;
            return load<As, loaded_t<Form>>(firsts[K] +
                                            (is_value<Form> ? 0 : offsets[K][from + i]));
          };
          s = a.step(s,
                     block<V, typename A::inputs, Size, decltype(load_input)>{load_input, leaves});
        };
        if constexpr (A::ordered && Leaves == 0) {
          if (leaves != 1) step(constant<2>{}, 0);
          if (leaves != 2) step(constant<1>{}, leaves - 1);
        } else {
          // The tree of the last three or fewer is their sum from the left.
          GUARDIV_NO_UNROLL
          for (int i = Leaves; A::ordered && __builtin_expect(i < leaves, 0); ++i)
            step(constant<A::ordered>{}, i);
          step(constant<Leaves>{}, 0);
        }
        GUARDIV_NO_UNROLL
        for (std::int64_t m = A::ordered ? above : 0; m > 0; m -= level)
          s = a.merge(L::load_from(waiting, place + m - level), s);
        L::store_to(to, lesser(place, last_place), s);
        if (c == last) break;
      }
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
