#pragma once

#include <guardiv/cpu/tuning.hpp>
#include <guardiv/gpu/rows.hpp>
#include <guardiv/gpu/runtime.hpp>
#include <guardiv/math/divide.hpp>

// The one kernel, and the shape of its launch.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// The program of `divide`, `evaluate` and `fill`, whose one input makes their results.
template <element T>
struct copy_program : program {
  struct same : conversion<T, T> {
    using compute = T;
    static constexpr bool one_by_one = true;
  };

  template <class Rows>
  GUARDIV_DEVICE void operator()(const Rows& rows) const {
    rows.map(same{});
  }
};

template <class Program>
inline constexpr bool only_maps = false;
template <element T>
inline constexpr bool only_maps<copy_program<T>> = true;

/// All that a kernel is given. `Held` has the type that the program reads each input in. Of its
/// `Count` arrays, the last numbers the outputs.
template <class Program, class Readers, class Held, class Writers, int Count>
struct job {
  using program_type = Program;
  using held = Held;
  using writers = Writers;
  static constexpr int numbers = Count - 1;

  plan call;
  planned_array arrays[Count];
  Program program;
  Readers readers;
};

/// What the rows need to know of that.
template <class Writers, int Numbers>
struct outlets {
  using writers = Writers;
  static constexpr int numbers = Numbers;
};

/// Under `gd::lengths`, refuses the rows that are too short, and stores the absent elements of the
/// first array.
template <std::unsigned_integral Bits>
GUARDIV_DEVICE_CALL void end_rows(const seat who, int numbers) {
  const plan& p = *who.call;
  if (p.refused != nullptr && who.is_head && who.head_count < p.least_count)
    lower(p.refused, reinterpret_cast<std::intptr_t>(who.start_of(numbers, who.head_output())));
  if (!p.stores || !p.maps || !who.has_row(who.row)) return;
  std::byte* const row = who.start_of(0, who.output());
  for (std::int64_t i = who.count + (who.part * p.blocks + who.block) * p.team + who.member;
       i < p.count; i += p.parts * p.blocks * p.team)
    *reinterpret_cast<Bits*>(row + i * *who.arrays->element_strides) = static_cast<Bits>(p.absent);
}

template <class Layout, class Job, int... K>
GUARDIV_DEVICE void run_seat(const Job& j, std::integer_sequence<int, 0, K...> /*inputs*/) {
  using Arrays = outlets<typename Job::writers, Job::numbers>;
  using Held = typename Job::held;
  const seat who(j.call, j.arrays, Layout::is_across);
  if constexpr (!only_maps<typename Job::program_type>) {
    if (j.call.lengths >= 0)
      end_rows<uint_like<typename nth<0, typename Job::writers>::value>>(who, Job::numbers);
  }
  const auto first = settled<Layout, nth<0, Held>>(who, part<0>(j.readers));
  j.program(rows<Layout, Arrays, std::remove_const_t<decltype(first)>,
                 input<nth<K, Held>, nth<K, typename decltype(j.readers)::list>>...>(
      who, first, {part<K>(j.readers)}...));
}

template <class Layout, class Job>
__global__ void __launch_bounds__(Layout::most_threads, 1)
    run_program(const __grid_constant__ Job j) {
  run_seat<Layout>(j, std::make_integer_sequence<int, Job::held::count>{});
}

inline std::int64_t rounded_up_ratio(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// How many blocks of `span` elements cover a chunk, up to `most`.
inline int blocks_for(const plan& p, int span, int most) {
  const std::int64_t count = greater<std::int64_t>(p.count, 1);
  const std::int64_t chunk = lesser(count, chunk_length(count, p.least_chunk));
  return static_cast<int>(lesser<std::int64_t>(rounded_up_ratio(chunk, span), most));
}

/// Gives a thread block whole teams, and about 128 threads or more. `tuple` outputs lie among each
/// other in memory, and so go together.
template <class Layout>
void seat_along(plan& p, int tuple) {
  p.team = Layout::abreast;
  while (p.team < Layout::most_team && p.team * Layout::map_site::size < p.count) p.team *= 2;
  p.blocks = blocks_for(p, Layout::map_span, Layout::most_threads / Layout::most_team / tuple);
  p.rows = tuple * greater(128 / (tuple * p.team * p.blocks), 1);
}

/// A warp's worth of outputs reads whole cache lines. Where that would leave the device idle, a
/// quarter as many still read whole sectors.
inline void seat_across(plan& p, int span, int threads) {
  const bool few = p.outputs < 256 * warp_threads;
  p.team = 1;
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
  const int seats = p.rows * p.blocks * p.team;
  const std::int64_t groups = rounded_up_ratio(p.outputs, p.rows);
  grid shape{groups,
             Layout::is_across ? seats : (seats + warp_threads - 1) / warp_threads * warp_threads,
             only_maps<Program> ? 0 : p.rows * p.blocks * state_bytes<Program>, false};
  constexpr auto kernel = &run_program<Layout, Job>;
  std::int64_t parts = 1;
  if constexpr (only_maps<Program>) {
    parts = lesser(rounded_up_ratio(p.count, p.blocks * Layout::map_span), (1 << 24) / groups + 1);
  } else if (p.count > p.least_chunk && (p.lengths < 0 || p.outputs == 1) &&
             on.attribute(cudaDevAttrCooperativeLaunch) != 0) {
    const std::int64_t chunks = rounded_up_ratio(p.count, chunk_length(p.count, p.least_chunk));
    parts = greater<std::int64_t>(lesser(chunks, on.capacity(kernel, shape) / groups), 1);
    shape.cooperative = parts > 1;
  }
  shape.blocks *= p.parts = static_cast<int>(parts);
  const std::int64_t totals = most_chunks * p.outputs * ((state_bytes<Program> + 3) & -4);
  const pool_memory room(on, shape.cooperative ? totals + 4 * shape.blocks : 0);
  p.chunk_totals = room.get();
  p.flags = shape.cooperative ? reinterpret_cast<int*>(room.get() + totals) : nullptr;
  on.launch(kernel, shape, j);
}

/// Chooses the layout for a job whose loops are planned. `Stored` is the size of the numbers that
/// are to move in packets of 16 bytes, and `Computed` that of their lanes.
template <int Stored, int Computed, class Job>
void launch(const queue& on, Job& j, std::int64_t tuple) {
  using Program = typename Job::program_type;
  plan& p = j.call;
  p.least_chunk = threshold.chunk;
  // A user's reduction takes its elements one after the other.
  constexpr bool in_sequence = accumulator<Program>;
  if (in_sequence || p.count <= 16 || tuple >= 8) {
    constexpr int span = only_maps<Program> ? across::map_span : block_tree::most_elements;
    seat_across(p, span, across::most_threads / (state_bytes<Program> > 64 ? 2 : 1));
    return launch_seated<across>(on, j);
  }
  if constexpr (!in_sequence) {
    constexpr int lanes = Computed == 8 ? 8 : 16;
    constexpr int width = lesser(16 / Stored, lanes);
    if constexpr (!only_maps<Program>) {
      using resident = along<lanes, width, true>;
      seat_along<resident>(p, static_cast<int>(tuple));
      if (p.count <= lesser<std::int64_t>(p.blocks * resident::map_span, p.least_chunk))
        return launch_seated<resident>(on, j);
    }
    seat_along<along<lanes, width, false>>(p, static_cast<int>(tuple));
    launch_seated<along<lanes, width, false>>(on, j);
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
