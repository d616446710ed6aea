#pragma once

#include <guardiv/gpu/layouts.hpp>

// One pass of an accumulator. Teams make the states of blocks, and heads take those into the totals
// one after the other.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// The room that each team has in shared memory, and each chunk in scratch. A user's state may need
/// more.
template <class Program>
inline constexpr int state_bytes = 64;
template <accumulator Program>
inline constexpr int state_bytes<Program> = greater<int>(sizeof(state_of<Program>), 64);

/// What has the identity and the merge of an accumulator's totals.
template <accumulator A>
GUARDIV_DEVICE auto total_of(const A& a) {
  if constexpr (std::same_as<total_t<A>, A>) return a;
  if constexpr (!std::same_as<total_t<A>, A>) return total_t<A>{};
}

/// In a head, the total of the elements from `begin` to `end`.
template <class Layout, accumulator A, class Inputs>
GUARDIV_DEVICE auto fold_chunk(const A& a, const Inputs& inputs, const seat& who,
                               std::int64_t begin, std::int64_t end) {
  constexpr int span = Layout::template span<A>, length = Layout::template length<A>;
  constexpr int blocks_of_team = span / length, team_of_block = Layout::most_team / blocks_of_team;
  // Only a user's reduction is its own program, whose room the launch knows.
  constexpr int room = one_by_one<A> ? state_bytes<A> : state_bytes<void>;
  static_assert(blocks_of_team * sizeof(state_of<A>) <= room &&
                sizeof(state_of<total_t<A>>) <= room);
  const plan& p = *who.call;
  auto* const states = shared_memory<lane_state<A>>();
  const auto total = total_of(a);
  auto sum = no_elements(total);
  std::int64_t first = begin;
  GUARDIV_NO_UNROLL
  do {
    const auto s = Layout::take(a, inputs, who, first + who.block * span, lesser(end, who.count));
    if (who.member % team_of_block == 0 && who.row < p.rows)
      states[(who.block * blocks_of_team + who.member / team_of_block) * p.rows + who.row] = s;
    barrier();
    const auto left = static_cast<int>(
        lesser<std::int64_t>(greater(lesser(end, who.head_count), first) - first, p.blocks * span));
    for (int b = 0; b * length < left; ++b) {
      const auto more = as_total<total_t<A>, A>(states[b * p.rows + thread_index()]);
      sum = first == begin && b == 0 ? more : total.merge(sum, more);
    }
    barrier();
    first += p.blocks * span;
  } while (!Layout::is_resident && first < end);
  return sum;
}

/// In a head, the total of its output. Where thread blocks share the chunks, each of them gets it.
template <class Layout, accumulator A, class Inputs>
GUARDIV_DEVICE auto fold_all(const A& a, const Inputs& inputs, const seat& who) {
  if constexpr (Layout::is_resident) {
    return fold_chunk<Layout>(a, inputs, who, 0, who.longest);
  } else {
    const plan& p = *who.call;
    const std::int64_t length = chunk_length(greater<std::int64_t>(who.longest, 1), p.least_chunk);
    const auto total = total_of(a);
    auto sum = no_elements(total);
    const auto take_in = [&](std::int64_t chunk, const decltype(sum)& more) GUARDIV_LOOP {
      if (chunk * length < who.head_count) sum = chunk == 0 ? more : total.merge(sum, more);
    };
    const auto stored = [&](std::int64_t chunk) GUARDIV_LOOP {
      return reinterpret_cast<decltype(sum)*>(p.chunk_totals) + chunk * p.outputs +
             who.head_output();
    };
    GUARDIV_NO_UNROLL
    for (std::int64_t chunk = who.part; chunk * length < who.longest; chunk += p.parts) {
      const auto more = fold_chunk<Layout>(a, inputs, who, chunk * length,
                                           lesser(who.longest, (chunk + 1) * length));
      if (p.parts == 1) take_in(chunk, more);
      if (p.parts > 1 && who.is_head) *stored(chunk) = more;
    }
    if (p.parts > 1) {
      grid_barrier();
      for (std::int64_t chunk = 0; chunk * length < who.head_count; ++chunk)
        take_in(chunk, *stored(chunk));
      grid_barrier();
    }
    return sum;
  }
}

/// Whether any thread block of a cooperative launch came with `true`.
GUARDIV_DEVICE_CALL bool grid_or(int* flags, bool mine) {
  if (thread_index() == 0) flags[block_index()] = mine ? 1 : 0;
  grid_barrier();
  for (int b = thread_index(); b < block_count(); b += thread_count()) mine |= flags[b] != 0;
  grid_barrier();
  return barrier_or(mine);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
