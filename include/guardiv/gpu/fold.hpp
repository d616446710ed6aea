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

/// `sum` with `count` more totals taken in, one after the other. If it has none yet, the first of
/// them replaces it. Reading 8 at once keeps the chain of merges from waiting for each.
template <class Total, class S, class Read>
GUARDIV_DEVICE S with_totals(const Total& total, S sum, bool has_none, int count,
                             const Read& read) {
  int i = 0;
  if (has_none && count > 0) sum = read(i++);
  GUARDIV_NO_UNROLL
  for (; i + 8 <= count; i += 8) {
    GUARDIV_UNROLL
    for (int k = 0; k < 8; ++k) sum = total.merge(sum, read(i + k));
  }
  GUARDIV_NO_UNROLL
  for (; i < count; ++i) sum = total.merge(sum, read(i));
  return sum;
}

/// In a head, the total of the elements from `begin` to `end`.
template <class Layout, accumulator A, class Inputs, class Index>
GUARDIV_DEVICE auto fold_chunk(const A& a, const Inputs& inputs, const seat<Index>& who,
                               Index begin, Index end) {
  constexpr int span = Layout::template span<A>, length = Layout::template length<A>;
  constexpr int blocks_of_team = span / length, team_of_block = Layout::most_team / blocks_of_team;
  static_assert(blocks_of_team <= 2);
  // Only a user's reduction is its own program, whose room the launch knows.
  constexpr int room = one_by_one<A> ? state_bytes<A> : state_bytes<void>;
  static_assert(blocks_of_team * sizeof(state_of<A>) <= room &&
                sizeof(state_of<total_t<A>>) <= room);
  const plan& p = *who.call;
  auto* const states = shared_memory<lane_state<A>>();
  const auto total = total_of(a);
  auto sum = no_elements(total);
  Index first = begin;
  GUARDIV_NO_UNROLL
  do {
    const auto s = Layout::take(a, inputs, who, first + who.block * span, lesser(end, who.count));
    if constexpr (!Layout::is_resident && !Layout::is_across) {
      // Memory would otherwise wait through the barriers.
      const Index next =
          first + (p.blocks + who.block) * span + who.member * Layout::span_of_member;
      if (next < who.count) who.prefetch_element(who.output(), next);
    }
    // The heads may still be at the states of the turn before.
    barrier();
    const int own = hidden(who.block) * blocks_of_team + (who.member == 0 ? 0 : 1);
    if ((who.member & (team_of_block - 1)) == 0 && who.has_row) states[own * p.rows + who.row] = s;
    barrier();
    if (who.is_head) {
      const auto left = static_cast<int>(
          lesser<Index>(greater(lesser(end, who.head_count), first) - first, p.blocks * span));
      const auto read = [&, own = states + hidden(thread_index())](int b)
                            GUARDIV_LOOP { return as_total<total_t<A>, A>(own[b * p.rows]); };
      sum = with_totals(total, sum, first == begin, (left + length - 1) / length, read);
    }
    first += p.blocks * span;
  } while (!Layout::is_resident && first < end);
  return sum;
}

/// In a head, the total of its output. Where thread blocks share the chunks, each of them gets it.
template <class Layout, accumulator A, class Inputs, class Index>
GUARDIV_DEVICE auto fold_all(const A& a, const Inputs& inputs, const seat<Index>& who) {
  if constexpr (Layout::is_resident) {
    return fold_chunk<Layout>(a, inputs, who, 0, who.longest);
  } else {
    const plan& p = *who.call;
    // Short rows cannot afford the division.
    const std::int64_t length = who.longest <= most_chunks * p.least_chunk
                                    ? p.least_chunk
                                    : chunk_length(who.longest, p.least_chunk);
    const auto total = total_of(a);
    auto sum = no_elements(total);
    const auto stored = [&](int chunk) GUARDIV_LOOP -> auto& {
      return reinterpret_cast<decltype(sum)*>(
          p.chunk_totals)[chunk * p.outputs + who.head_output()];
    };
    GUARDIV_NO_UNROLL
    for (int chunk = who.part; chunk * length < who.longest; chunk += p.parts) {
      const auto more = fold_chunk<Layout>(a, inputs, who, chunk * length,
                                           lesser(who.longest, (chunk + 1) * length));
      if (chunk * length >= who.head_count) continue;
      if (p.parts == 1) sum = chunk == 0 ? more : total.merge(sum, more);
      if (p.parts > 1) stored(chunk) = more;
    }
    if (p.parts > 1) {
      grid_barrier();
      if (who.is_head) {
        const auto chunks = static_cast<int>((who.head_count + length - 1) / length);
        sum = with_totals(total, sum, true, chunks, stored);
      }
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
