#pragma once

#include <guardiv/cpu/tuning.hpp>
#include <guardiv/gpu/kernel.hpp>
#include <guardiv/gpu/runtime.hpp>

// The layout of a launch, and its shape.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// Smaller thread blocks hide each other's barriers.
inline constexpr int small_thread_block = 128;

/// How far resident rows fetch ahead: less than a large device has in its registers, and far less
/// than its cache holds.
inline constexpr std::int64_t elements_ahead = 1 << 21;

inline std::int64_t rounded_up_ratio(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// How many blocks of `span` elements cover a chunk, up to `most`.
inline int blocks_for(const plan& p, int span, int most) {
  const std::int64_t count = greater<std::int64_t>(p.count, 1);
  const std::int64_t chunk = lesser(count, chunk_length(count, p.least_chunk));
  return static_cast<int>(lesser<std::int64_t>(rounded_up_ratio(chunk, span), most));
}

/// Gives a thread block whole teams, and as many rows as a small one holds. `tuple` outputs lie
/// among each other in memory, and so go together.
template <class Layout>
void seat_along(plan& p, int tuple) {
  int team = Layout::is_resident ? Layout::least_team : Layout::most_team;
  while (team < Layout::most_team && team * Layout::span_of_member < p.count) team *= 2;
  p.team_bits = bit_width(static_cast<unsigned>(team - 1));
  p.blocks = blocks_for(p, Layout::span_of_team, Layout::most_threads / Layout::most_team / tuple);
  p.rows = tuple * greater(small_thread_block / (tuple * team * p.blocks), 1);
}

/// A warp's worth of outputs reads whole cache lines. Where that would leave the device idle, a
/// quarter as many still read whole sectors.
inline void seat_across(plan& p, int span, int threads) {
  const bool few = p.outputs < 256 * warp_threads;
  p.team_bits = 0;
  p.blocks = blocks_for(p, span, threads / (few ? 8 : warp_threads));
  p.rows = static_cast<int>(
      lesser<std::int64_t>(greater(threads / p.blocks / 8 * 8, few ? 8 : warp_threads), p.outputs));
}

/// Launches a job whose threads are seated. Thread blocks share the outputs that are too few to
/// fill the device, and for a fold they then wait for each other.
template <class Layout, class Job>
void launch_seated(const queue& on, Job& j) {
  using Program = typename Job::program_type;
  plan& p = j.call;
  // Programs branch on the count of a long row, so rows of other lengths need other thread blocks.
  if (p.lengths >= 0 && p.count > p.least_chunk) p.rows = 1;
  const int seats = p.rows * p.blocks << p.team_bits;
  p.neighbours = divisor(Layout::is_across ? p.rows : p.blocks << p.team_bits);
  p.ahead = static_cast<int>(elements_ahead / greater<std::int64_t>(p.count, 1));
  const std::int64_t groups = rounded_up_ratio(p.outputs, p.rows);
  grid shape{groups,
             Layout::is_across ? seats : (seats + warp_threads - 1) / warp_threads * warp_threads,
             only_maps<Program> ? 0 : p.rows * p.blocks * state_bytes<Program>, false};
  constexpr auto kernel = &run_program<Layout, Job>;
  std::int64_t parts = 1;
  if constexpr (only_maps<Program>) {
    parts = lesser(rounded_up_ratio(p.count, p.blocks * Layout::map_span), std::int64_t{1} << 24);
  } else if (p.count > p.least_chunk && (p.lengths < 0 || p.outputs == 1) &&
             on.attribute(cudaDevAttrCooperativeLaunch) != 0) {
    const std::int64_t chunks = rounded_up_ratio(p.count, chunk_length(p.count, p.least_chunk));
    parts = greater<std::int64_t>(lesser(chunks, on.capacity(kernel, shape) / groups), 1);
    shape.cooperative = parts > 1;
  }
  shape.blocks *= p.parts = static_cast<int>(parts);
  p.by_parts = divisor(parts);
  const std::int64_t totals = most_chunks * p.outputs * ((state_bytes<Program> + 3) & -4);
  const pool_memory room(on, shape.cooperative ? totals + 4 * shape.blocks : 0);
  p.chunk_totals = room.get();
  p.flags = shape.cooperative ? reinterpret_cast<int*>(room.get() + totals) : nullptr;
  on.launch(kernel, shape, j);
}

/// How the arrays of a call lie in memory.
struct arrangement {
  /// How many outputs lie among each other.
  std::int64_t tuple;
  /// The most elements that a packet can have.
  int width;
  /// Whether the elements of each row follow each other.
  bool is_dense;
};

template <int Lanes, int Width, class Job>
void launch_along(const queue& on, Job& j, const arrangement& found) {
  using streamed = along<Lanes, Width, false>;
  plan& p = j.call;
  if constexpr (only_maps<typename Job::program_type>) {
    p.rows = 1, p.blocks = small_thread_block / streamed::most_team;
    p.team_bits = bit_width(streamed::most_team - 1);
  } else {
    using resident = along<Lanes, Width, true>;
    if (found.is_dense && p.count <= lesser<std::int64_t>(resident::most_resident, p.least_chunk)) {
      seat_along<resident>(p, 1);
      return launch_seated<resident>(on, j);
    }
    seat_along<streamed>(p, static_cast<int>(found.tuple));
  }
  launch_seated<streamed>(on, j);
}

/// Chooses the layout for a job whose loops are planned. `Stored` is the size of the numbers that
/// the packets are cut for, and `Computed` that of their lanes.
template <int Stored, int Computed, class Job>
void launch(const queue& on, Job& j, const arrangement& found) {
  using Program = typename Job::program_type;
  plan& p = j.call;
  p.least_chunk = threshold.chunk;
  // A user's reduction takes its elements one after the other.
  constexpr bool in_sequence = accumulator<Program>;
  if constexpr (!only_maps<Program>) {
    if (p.count <= alone::most_resident) {
      seat_across(p, alone::most_resident, alone::most_threads);
      return launch_seated<alone>(on, j);
    }
    if (in_sequence || found.tuple >= 8) {
      seat_across(p, block_tree::most_elements,
                  across::most_threads / (state_bytes<Program> > 64 ? 2 : 1));
      return launch_seated<across>(on, j);
    }
  }
  if constexpr (!in_sequence) {
    // A packet has up to 16 bytes. A fold shuffles each of its lanes, so there 16-bit numbers go in
    // fours.
    constexpr int lanes = Computed == 8 ? 8 : 16;
    constexpr int width = Stored == 2 && !only_maps<Program> ? 4 : lesser(16 / Stored, lanes);
    found.width < width ? launch_along<lanes, 1>(on, j, found)
                        : launch_along<lanes, width>(on, j, found);
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
