#pragma once

#include <guardiv/cpu/states.hpp>
#include <guardiv/cpu/tuning.hpp>

// One block of a contiguous row, in the order of plan/order.hpp: its lines into lanes, and those
// into one.

namespace guardiv::detail::inline GUARDIV_ABI {

template <class One, class V, int Fields>
GUARDIV_LOOP_INLINE state<One, Fields> register_at(const state<V, Fields>& s, int p) {
  state<One, Fields> part;
  for_each_index<Fields>([&](int f) GUARDIV_LOOP { part[f] = {s[f].parts[p]}; });
  return part;
}

template <class One, class V, int Fields>
GUARDIV_LOOP_INLINE void put_register(state<V, Fields>& s, int p, const state<One, Fields>& part) {
  for_each_index<Fields>([&](int f) GUARDIV_LOOP { s[f].parts[p] = part[f].parts[0]; });
}

/// Merges the registers `First`, `First + Step`, ... of a line, in the order of halving.
template <class Arch, int First, int Step, class A, class S>
GUARDIV_LOOP_INLINE auto halve(const A& a, const S& s) {
  using One = single<typename A::field, Arch>;
  if constexpr (Step * One::width == lane_traits<typename S::lanes>::size) {
    return register_at<One>(s, First);
  } else {
    return a.merge(halve<Arch, First, 2 * Step>(a, s), halve<Arch, First + Step, 2 * Step>(a, s));
  }
}

/// All the lanes of a register, halved into one.
template <int Step = 1, class A, class V>
GUARDIV_LOOP_INLINE state_of<A> one_lane(const A& a, const state<V, A::fields>& s) {
  if constexpr (one_by_one<A>) {
    return s;
  } else if constexpr (Step == V::width) {
    state_of<A> one;
    for_each_index<A::fields>([&](int f) GUARDIV_LOOP { one[f] = s[f].parts[0][0]; });
    return one;
  } else {
    auto other = s;
    for_each_index<A::fields>(
        [&](int f) GUARDIV_LOOP { other[f] = swapped_lanes<V::width / (2 * Step)>(s[f]); });
    return one_lane<2 * Step>(a, a.merge(s, other));
  }
}

/// Lane i of the result is all the lanes of state i, halved; and so in each run of `Count` lanes.
template <int First, int Step, int Count, class A, class S>
GUARDIV_LOOP_INLINE S lane_each(const A& a, const S* states) {
  if constexpr (Step == Count) {
    return states[First];
  } else {
    S x = lane_each<First, 2 * Step, Count>(a, states);
    S y = lane_each<First + Step, 2 * Step, Count>(a, states);
    S lower;
    S upper;
    for_each_index<A::fields>([&](int f) GUARDIV_LOOP {
      lower[f] = paired_lanes<Step, false>(x[f], y[f]);
      upper[f] = paired_lanes<Step, true>(x[f], y[f]);
    });
    return a.merge(lower, upper);
  }
}

/// The first `count` lanes of a state, with nothing in the others.
template <class A, class S>
GUARDIV_LOOP_INLINE S first_lanes(const A& a, S s, int count) {
  using W = typename S::lanes;
  for_each_index<A::fields>([&](int f) GUARDIV_LOOP {
    s[f] = select(covered_lanes<W>({count}), s[f], W(a.identity()[f]));
  });
  return s;
}

/// In place of a number of lines: less than one; and a whole block, whose lines are listed.
inline constexpr int in_part = -1;
inline constexpr int listed = -2;

/// For each input that is no value, the bytes from the start of a row to each of its lines.
using line_lists = const std::int64_t* const*;

/// The state of the block at a row and column, which has so many `left`, in the lanes of one
/// register. Each lane begins at `start`. If `Lines` is above 0, the block is one step of that
/// many. If it is 0, the last line steps back over elements that are counted.
template <class Arch, int Lines = 0, accumulator A>
GUARDIV_LOOP_INLINE auto take_block(const A& a, const tile& t, const state_of<A>& start,
                                    const plane* inputs, std::int64_t r, std::int64_t c,
                                    std::int64_t left) {
  const auto length = static_cast<unsigned>(
      Lines == listed ? block_length<A> : lesser<std::int64_t>(left, block_length<A>));
  constexpr unsigned lanes = line_lanes<A>;
  using V = line_for<A, Arch>;
  using L = states_in<A, V>;
  typename L::S s = L::repeated(start);
  [[maybe_unused]] const auto listed_line = [&](int k, unsigned i) GUARDIV_LOOP {
    const std::int64_t* const offsets = static_cast<line_lists>(t.work)[k];
    return advanced(inputs[k].at(r), (offsets + static_cast<std::uint64_t>(c) / lanes)[i]);
  };
  const auto step = [&]<int Leaves>(constant<Leaves>, std::int64_t first,
                                    unsigned lines) GUARDIV_LOOP {
    const auto load_input = [&]<int K, class As>(constant<K>, As*, int i) GUARDIV_LOOP {
      using T = loaded_t<nth<K, typename A::inputs>>;
      if constexpr (is_value<nth<K, typename A::inputs>>) return As(read<T>(inputs[K].at(r)));
      if constexpr (Lines == in_part)
        return load<As, T>(inputs[K].at(r), partial{static_cast<int>(length)});
      if constexpr (Lines == listed) {
        const auto start = static_cast<unsigned>(first);
        return load<As, T>(listed_line(K, start / lanes + static_cast<unsigned>(i)) +
                           start % lanes * sizeof(T));
      }
      return load<As, T>(inputs[K].at(r) +
                         (c + first + i * std::int64_t{lanes}) * std::int64_t{sizeof(T)});
    };
    const auto taken = [&]<class S>(const S& before, auto type) GUARDIV_ALWAYS {
      return a.step(before, block<decltype(type), typename A::inputs, Leaves, decltype(load_input)>{
                                load_input,
                                static_cast<int>(lines),
                                {t.first_position + (c + first) * t.position_step,
                                 lanes * t.position_step, t.position_step}});
    };
    if constexpr (A::ordered && A::fields > 1 && Lines != in_part) {
      // The trees of a whole line at once would not fit the registers.
      using One = single<typename A::compute, Arch>;
      for_each_index<lanes / One::width>([&](int p) GUARDIV_ALWAYS {
        auto own = taken(register_at<One>(s, p), One{});
        put_register(s, p, own);
        first += One::width;
      });
    } else {
      s = taken(s, V{});
    }
  };
  const auto fetch = [&](std::int64_t first, std::int64_t count) GUARDIV_LOOP {
    constexpr std::int64_t size = sizeof(loaded_t<nth<0, typename A::inputs>>);
    if (__builtin_expect(t.ahead != 0, 0))
      prefetch_lines(inputs->at(r), (c + first) * size + t.ahead, count * size);
  };
  if constexpr (A::ordered && Lines >= 0) fetch(0, length);
  if constexpr (Lines == listed) {
    static_assert(lanes <= shortest_listed_run);
    GUARDIV_NO_UNROLL
    for (unsigned i = t.ahead != 0 ? 0 : block_lines; i < block_lines; i += 2)
      prefetch(listed_line(0, i), t.ahead), prefetch(listed_line(0, i + 1), t.ahead);
  }
  const unsigned lines = length / lanes;
  // Most blocks are whole steps of 8 lines, and take only this test.
  const bool is_uneven = __builtin_expect(length % (8 * lanes) != 0, 0);
  if constexpr (!one_by_one<A> && Lines == 0) {
    if (is_uneven && length % lanes != 0) {
      step(constant<1>{}, std::int64_t{length} - lanes, 1);
      const auto none = a.identity();
      const auto rest = static_cast<int>(length % lanes);
      for_each_index<A::fields>([&](int f) GUARDIV_LOOP {
        using W = typename L::W;
        if constexpr (A::ordered)
          s[f] = select(covered_lanes<W>({rest}), last_lanes_first(s[f], rest), W(none[f]));
        if constexpr (!A::ordered)
          s[f] = select(covered_lanes<W>({int{lanes} - rest}), W(none[f]), s[f]);
      });
    }
  }
  if constexpr (Lines == in_part) {
    step(constant<1>{}, 0, 1);
    s = first_lanes(a, s, static_cast<int>(length));
  } else if constexpr (Lines > 0) {
    step(constant<Lines>{}, 0, Lines);
  } else if constexpr (A::ordered) {
    // The tree is built from its short end.
    if (is_uneven && (lines & 1) != 0) step(constant<1>{}, (lines & ~1U) * lanes, 1);
    if (is_uneven && (lines & 2) != 0) step(constant<2>{}, (lines & ~3U) * lanes, 2);
    if (is_uneven && (lines & 4) != 0) step(constant<4>{}, (lines & ~7U) * lanes, 4);
    GUARDIV_NO_UNROLL
    for (unsigned i = 0; i + 8 <= lines; i += 8) step(constant<8>{}, i * lanes, 8);
  } else {
    const unsigned depth = t.ahead != 0 ? lesser<int>(A::depth, most_fetched_lines) : A::depth;
    GUARDIV_NO_UNROLL
    for (unsigned i = 0; i < lines; i += depth) {
      const unsigned count = lesser(lines - i, depth);
      fetch(i * lanes, count * lanes), step(constant<0>{}, i * lanes, count);
    }
  }
  if constexpr (one_by_one<A>) return s;
  if constexpr (!one_by_one<A>) return halve<Arch, 0, 1>(a, s);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
