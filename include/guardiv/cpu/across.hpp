#pragma once

#include <guardiv/cpu/states.hpp>
#include <guardiv/plan/order.hpp>
#include <guardiv/simd/deinterleave.hpp>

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
  /// If there are fewer of these than columns, the columns are then halved down to them.
  std::int64_t outputs;
  /// The element of each leaf.
  const std::uint8_t* elements;
};

/// The positions of the leaves of a turn, which are the same in all lanes.
struct listed_positions {
  static constexpr int per_lane = 0;
  std::int64_t first;
  std::int64_t step;
  const std::uint8_t* elements;

  GUARDIV_LOOP_INLINE std::int64_t operator[](int i) const { return first + elements[i] * step; }
};

/// Whether the kernel also takes outputs that are two elements apart, as in a pooling. Its step is
/// so light that staging those would be most of its time.
template <class A>
concept takes_every_other = GUARDIV_SIMD != 0 && !one_by_one<A> && A::fields == 1 &&
                            A::inputs::count == 1 && sizeof(typename A::compute) == 4 &&
                            std::same_as<loaded_t<nth<0, typename A::inputs>>, typename A::compute>;

/// Runs the turns for the rows and columns of outputs, whose states follow each other. There is at
/// least a register of columns. An input after the first may have a column stride of 0, if its
/// element is repeated for a whole line.
template <accumulator A>
struct across_kernel {
  template <class Arch>
  GUARDIV_WHOLE static void run(const tile& t) {
    using V = lanes_for<A, typename A::compute, Arch>;
    // Copies, since a store through bytes could otherwise change them.
    const auto& a = parameters_of<A>(t);
    const auto work = read<across_work>(static_cast<const std::byte*>(t.work));
    std::int64_t first = 0;
    for (const turn* now = work.turns; now != work.end; first += now++->leaves) {
      if constexpr (one_by_one<A>) {
        take_turn<V>(a, t, work, now, first);
      } else if (takes_every_other<A> && t.input().column == 2 * sizeof(typename A::compute)) {
        if constexpr (takes_every_other<A>)
          take_turn<pack<typename A::compute, 2 * V::width, Arch>, 2>(a, t, work, now, first);
      } else if (is_light && t.columns > 2 * V::width) {
        take_turn<pack<typename A::compute, (is_light ? 4 : 2) * V::width, Arch>>(a, t, work, now,
                                                                                  first);
      } else {
        take_turn<pack<typename A::compute, 2 * V::width, Arch>, 1, is_light>(a, t, work, now,
                                                                              first);
      }
    }
    if constexpr (!one_by_one<A>) {
      using L = states_in<A, line_for<A, Arch>>;
      const std::int64_t pitch = t.columns * size, end = t.rows * pitch;
      plane states = t.output();
      for (std::int64_t half = t.columns / 2; half >= work.outputs; half /= 2) {
        for (std::int64_t c = 0; c < half; c += line_lanes<A>) {
          for (std::int64_t at = c * size; at < end; at += pitch)
            L::store_to(states, at,
                        a.merge(L::load_from(states, at), L::load_from(states, at + half * size)));
        }
      }
    }
  }

 private:
  static constexpr int count = A::inputs::count;
  static constexpr std::int64_t size = sizeof(typename A::field);
  /// A step that is little more than its loads shares the choices of a turn among more lanes.
  static constexpr bool is_light = A::ordered && A::fields == 1 && count == 1;

  /// A turn whose leaves start at `first`. Each half of the lanes of `V` has columns of its own.
  /// Those overlap at the ends of a row, and so no state is merged twice. The first input has them
  /// `Step` elements apart. If it `Pairs`, a row of one register leaves the second half to the row
  /// below it, which would slow wider rows down.
  template <class V, int Step = 1, bool Pairs = false>
  GUARDIV_LOOP_INLINE static void take_turn(const A& a, const tile& t, const across_work& work,
                                            const turn* now, std::int64_t first) {
    using L = states_in<A, V>;
    constexpr std::int64_t half = lane_traits<V>::size / 2, width = greater<std::int64_t>(half, 1);
    const std::int64_t leaves = now->leaves, trees = now->trees;
    const std::int64_t* offsets[count];
    for_each_index<count>([&](int k) GUARDIV_LOOP { offsets[k] = work.offsets[k] + first; });
    const bool fetches = t.memory != traffic::cached && now + 1 != work.end;
    const std::int64_t ahead = fetches ? offsets[0][leaves] - offsets[0][0] : 0;
    const std::int64_t level = A::fields * work.stack.row, above = now->merges * level;
    const std::int64_t last = t.columns - width, pitch = t.columns * size;
    const std::int64_t second = lesser(half == 0 ? 0 : ((last - 1) & (half - 1)) + 1, last);
    plane waiting{work.stack.data + now->level * level, work.stack.row, size};
    plane to = now == work.last ? copy_of(t.output()) : waiting;
    plane inputs[count];
    for_each_index<count>([&](int k) GUARDIV_LOOP { inputs[k] = copy_of(t.inputs[k]); });
    inputs->column = Step * sizeof(held_t<nth<0, typename A::inputs>>);
    for (std::int64_t left = t.rows; left > 0;) {
      const std::int64_t below = Pairs && last == 0 && left > 1 ? 1 : 0;
      for (std::int64_t low = 0, high = second;;
           low = high + width, high = lesser(low + half, last)) {
        const std::byte *lows[count], *highs[count];
        for_each_index<count>([&](int k) GUARDIV_LOOP {
          lows[k] = apart(inputs[k].at(0, low)), highs[k] = apart(inputs[k].at(below, high));
        });
        const std::int64_t lower = low * size, upper = below * pitch + high * size;
        for (std::int64_t i = 0; __builtin_expect(ahead != 0, 0) && i < leaves; ++i) {
          prefetch<2>(lows[0], offsets[0][i] + ahead);
          if (sizeof(V) > line_bytes) prefetch<2>(highs[0], offsets[0][i] + ahead);
        }
        const auto waiting_at = [&](std::int64_t up) GUARDIV_LOOP {
          typename L::S s;
          for_each_index<A::fields>([&](int f) GUARDIV_LOOP {
            const std::byte* const row = apart(waiting.at(f) + up);
            s[f] = load_halves<typename L::W, typename A::field>(row + lower, row + upper);
          });
          return s;
        };
        // A tree is whole before it meets others, but a list goes on from the last state.
        auto s = !A::ordered && above > 0 ? waiting_at(0) : L::repeated(a.identity());
        const auto step = [&]<int Leaves>(constant<Leaves>, std::int64_t from) GUARDIV_LOOP {
          const auto load_input = [&]<int K, class As>(constant<K>, As*, int i) GUARDIV_LOOP {
            using Form = nth<K, typename A::inputs>;
            const std::int64_t offset = is_value<Form> ? 0 : offsets[K][from + i];
            if constexpr (Step == 1) {
              return load_halves<As, loaded_t<Form>>(lows[K] + offset, highs[K] + offset);
            } else {
              return V{read_every_other<typename V::part>(lows[K] + offset),
                       read_every_other<typename V::part>(highs[K] + offset)};
            }
          };
          s = a.step(s,
                     block<V, typename A::inputs, Leaves, decltype(load_input), listed_positions>{
                         load_input,
                         static_cast<int>(leaves),
                         {t.first_position, t.position_step, work.elements + first + from}});
        };
        if constexpr (A::ordered) {
          GUARDIV_NO_UNROLL
          for (std::int64_t i = trees; i < leaves; ++i) step(constant<1>{}, i);
          if ((trees & 2) != 0) step(constant<2>{}, trees - 2);
          if ((trees & 4) != 0) step(constant<4>{}, 0);
          if ((trees & 8) != 0) step(constant<8>{}, 0);
          GUARDIV_NO_UNROLL
          for (std::int64_t up = above - level; up >= 0; up -= level)
            s = a.merge(waiting_at(up), s);
        } else {
          step(constant<0>{}, 0);
        }
        for_each_index<A::fields>(
            [&](int f) GUARDIV_LOOP { store_halves(to.at(f) + lower, to.at(f) + upper, s[f]); });
        if (high == last) break;
      }
      const std::int64_t done = 1 + below;
      left -= done, waiting.data += done * pitch, to.data += done * pitch;
      for_each_index<count>([&](int k) GUARDIV_LOOP {
        inputs[k].data = advanced(inputs[k].data, done * inputs[k].row);
      });
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
