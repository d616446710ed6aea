#pragma once

#include <guardiv/cpu/states.hpp>

// The loop of a fold whose outputs are contiguous: each lane has an output of its own.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Runs a turn for the rows and columns of outputs. There is at least a line of columns; the last
/// one steps back, so unless it need not, the output is none of the states that are merged. An
/// input after the first may have a column stride of 0, if its element is repeated for a whole
/// line.
template <accumulator A>
struct across_kernel {
  template <class Arch>
  static void run(const tile& t) {
    using V = line_for<A, Arch>;
    using L = states_in<A, V>;
    constexpr std::int64_t lanes = lane_traits<V>::size;
    // Copies, since a store through bytes could otherwise change them.
    const auto& a = parameters_of<A>(t);
    turn work{t.work->present, t.work->merges, t.work->pitch, t.work->offsets};
    const plane* const states = t.outputs;
    plane to = copy_of(states[0]);
    const std::int64_t last = t.columns - lanes, ahead = t.ahead;
    plane inputs[count];
    for_each_index<count>([&](int k) GUARDIV_LOOP { inputs[k] = copy_of(t.inputs[k]); });
    for (std::int64_t r = 0, rows = t.rows; r < rows; ++r) {
      for (std::int64_t c = 0;; c = lesser(c + lanes, last)) {
        const std::int64_t place = r * work.pitch + c * std::int64_t{sizeof(typename A::field)};
        const std::byte* firsts[count];
        for_each_index<count>([&](int k) GUARDIV_LOOP { firsts[k] = inputs[k].at(r, c); });
        for (int i = 0; __builtin_expect(ahead != 0, 0) && i < 8; ++i)
          prefetch<2>(firsts[0], work.offsets[i] + ahead);
        // A tree is whole before it meets others, but a list goes on from the last state.
        const bool goes_on = !A::ordered && work.merges > 0;
        auto s = take_leaves<V>(
            a, goes_on ? L::load_from(states[1], place) : L::repeated(a.identity()), work, firsts);
        GUARDIV_NO_UNROLL
        for (int m = goes_on ? 2 : 1; m <= work.merges; ++m)
          s = a.merge(L::load_from(states[m], place), s);
        L::store_to(to, place, s);
        if (c == last) break;
      }
    }
  }

 private:
  static constexpr int count = A::inputs::count;

  template <class V, class S>
  GUARDIV_LOOP_INLINE static S take_leaves(const A& a, S s, const turn& work,
                                           const std::byte* const* firsts) {
    const auto step = [&]<int Leaves, class Present>(const S& from, int first, constant<Leaves>,
                                                     Present present) GUARDIV_LOOP {
      const auto load_input = [&]<int K, class As>(constant<K>, As*, int i) GUARDIV_LOOP {
        using Form = nth<K, typename A::inputs>;
        const std::int64_t* const offsets = work.offsets + K * block_tree::most_leaves + first;
        return load<As, loaded_t<Form>>(firsts[K] + (is_value<Form> ? 0 : offsets[i]));
      };
      return a.step(from, block<V, typename A::inputs, Leaves, decltype(load_input), Present>{
                              load_input, __builtin_popcount(work.present), present});
    };
    if constexpr (!A::ordered) {
      if (work.present != 0) s = step(s, 0, constant<0>{}, all_leaves{});
    } else {
      // Only those that follow a whole tree of 8, or that make none, are asked if they are there.
      const int whole = (work.present & 0xFF) == 0xFF ? 8 : 0;
      GUARDIV_NO_UNROLL
      for (int i = whole; __builtin_expect((work.present >> i & 1) != 0, 0); i += 4)
        s = step(s, i, constant<4>{}, work.present >> i);
      if (whole > 0) s = step(s, 0, constant<8>{}, all_leaves{});
    }
    return s;
  }
};
}  // namespace