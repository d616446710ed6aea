#pragma once

#include <guardiv/engine/group.hpp>

// Cuts the outputs of a reduction or a row operation into groups, and shares them out.

namespace guardiv::detail::inline GUARDIV_ABI {

inline void refuse_denominator(const char* function, std::int64_t output) {
  refuse_division(function, output, false);
}

/// A reduction or a row operation with its types erased.
struct group_job {
  const char* function;
  /// The values, and then any other arrays. These and the next three broadcast to the shape of the
  /// values.
  const strided* const* inputs;
  int input_count;
  /// Null if there is none.
  const strided* mask;
  const strided* out;
  /// Null unless there are two.
  const strided* second_out;
  axis_set axes;
  const workers& threads;
  /// The scratch memory that each output needs for all its passes.
  std::int64_t bytes_per_output;
  bool uses_positions;
  const void* self;
  /// Reduces a group and stores its results.
  void (*finish)(const void* self, group& g);
  /// If not null, a trial comes first. That runs the whole reduction without storing anything, to
  /// find an error before `out` is touched. This lowers `least` to the number of each output that
  /// it refuses, and `refuse` then throws for the least of all.
  void (*on_trial)(const void* self, group& g, std::int64_t& least) = nullptr;
  void (*refuse)(const char* function, std::int64_t output) = &refuse_denominator;
  const fused_kernels* fused = nullptr;
};

/// Chooses how the outputs are walked, which changes no bit.
inline void choose_walk(reduction_loops& loops, const strided& values, bool uses_positions) {
  loop_nest& kept = loops.kept;
  // Positions are counted run by run, and the order of the runs does not matter to them.
  if (uses_positions && loops.reduced.extent(0) < short_count) loops.reduced.bring_longest_to(0);
  const std::int64_t width = kept.extent(0);
  const std::int64_t element = loops.reduced.stride(values, 0);
  const std::int64_t output = kept.stride(values, 0);
  const bool nearer = stride_order(element) < stride_order(output);
  const bool tuples = width < 32 && element == width * output && loops.count >= 256;
  const bool narrow = width < 8 && (loops.count >= 256 || kept.steps() < 32);
  loops.along = loops.count >= short_count && (nearer || tuples || narrow);
  if (nearer && width < short_count) kept.bring_longest_to(0);
}

/// Calls `visit(group)` for all outputs. `sites` have all but their data.
template <class Visit>
void for_each_group(const group_job& job, const reduction_loops& loops, const site* sites,
                    scratch room, const Visit& visit) {
  const loop_nest& kept = loops.kept;
  const std::int64_t all = kept.steps();
  const std::int64_t width = kept.extent(0);
  const std::int64_t count = greater<std::int64_t>(loops.count, 1);
  const std::int64_t bytes = all * count * sites->array->element_size;
  std::int64_t most = all;
  if (all > 8) {
    const std::int64_t fitting = group_bytes(room.left(), loops.sites) / job.bytes_per_output;
    most = lesser(greater<std::int64_t>(fitting & -16, 16),
                  count > threshold.chunk ? most_retried * 2 : all);
    // Long rows still share the cost of setting a group up. Rows that no cache holds go together,
    // so that their runs are read in the order of memory.
    if (loops.along && stride_order(sites->element) < stride_order(sites->output) &&
        (count <= cached_elements || loops.reduced.depth() == 1))
      most = lesser(most, greater<std::int64_t>(cached_elements / count & -8, 4));
  }
  const bool in_rows = !loops.along && width < few_outputs && 2 * width <= most;
  // Threads share the outputs if each gets a few rows or a few lines of columns, and else the
  // chunks of each pass.
  const std::int64_t unit = in_rows || (width < 32 && sites->output < sites->element) ? width : 1;
  int pieces = job.threads.pieces_for(bytes, unit == 1 ? all : all / unit);
  if (count > threshold.chunk && all < pieces * (loops.along ? 8 : 512)) pieces = 1;
  const workers alone;
  const traffic memory = traffic_for(bytes, 0);
  job.threads.share(
      pieces, unit == 1 ? all : all / unit, room,
      [&](std::int64_t begin, std::int64_t end, scratch own) {
        site* const placed = own.take<site>(loops.sites);
        for (std::int64_t first = begin * unit, n = 0; first < end * unit; first += n) {
          const std::int64_t row = first < width ? 0 : first / width;
          n = in_rows ? lesser(most / width, kept.extent(1) - row % kept.extent(1)) * width
                      : lesser(most, (row + 1) * width - first);
          n = lesser(n, end * unit - first);
          for (int k = 0; k < loops.sites; ++k) {
            placed[k] = sites[k];
            if (sites[k].array != nullptr)
              placed[k].data =
                  outputs::advanced(sites[k].array->data, kept.offset(*sites[k].array, first));
          }
          group g{{&loops, placed, n, lesser(n, width), memory, pieces == 1 ? &job.threads : &alone,
                   own}};
          visit(g);
        }
      });
}

GUARDIV_NOINLINE inline void run_groups_in(const group_job& job, scratch room) {
  const dims& shape = job.inputs[0]->shape;
  // In place of addresses, these give each element's position among those of its output, and each
  // output's number.
  strided positions;
  strided numbers;
  if (job.uses_positions)
    positions = {row_major("reduce", reduced_shape(shape, ~job.axes, true), 1)};
  if (job.on_trial != nullptr)
    numbers = {row_major("reduce", reduced_shape(shape, job.axes, true), 1)};

  const int given = job.input_count + reduction_loops::others;
  const strided* arrays[most_arrays];
  int leaves[most_arrays];
  int count = 0;
  for (; count < job.input_count; ++count) arrays[count] = job.inputs[count];
  arrays[count + reduction_loops::mask] = job.mask;
  arrays[count + reduction_loops::out] = job.out;
  arrays[count + reduction_loops::second_out] = job.second_out;
  arrays[count + reduction_loops::positions] = job.uses_positions ? &positions : nullptr;
  arrays[count + reduction_loops::numbers] = job.on_trial != nullptr ? &numbers : nullptr;
  count = given;
  for (int k = 0; k < given; ++k) {
    leaves[k] = count - k;
    if (arrays[k] == nullptr || arrays[k]->made == nullptr) continue;
    for (int i = 0; i < arrays[k]->made->count; ++i)
      arrays[count++] = arrays[k]->made->leaves[i].array;
  }

  reduction_loops loops{{shape, arrays, count, ~job.axes}, {shape, arrays, count, job.axes, false}};
  loops.inputs = job.input_count;
  loops.sites = count;
  loops.fused = job.fused;
  choose_walk(loops, *arrays[0], job.uses_positions);
  site* const sites = room.take<site>(count);
  for (int k = 0; k < count; ++k) {
    const strided* x = arrays[k];
    sites[k] = x == nullptr ? site{}
                            : site{x,
                                   nullptr,
                                   loops.kept.stride(*x, 1),
                                   loops.kept.stride(*x, 0),
                                   loops.reduced.stride(*x, 0),
                                   k < given ? leaves[k] : 0};
  }

  std::int64_t least = limits<std::int64_t>::max();
  for (bool trial = job.on_trial != nullptr;; trial = false) {
    for_each_group(job, loops, sites, room, [&](group& g) {
      trial ? job.on_trial(job.self, g, least) : job.finish(job.self, g);
    });
    if (least != limits<std::int64_t>::max()) job.refuse(job.function, least);
    if (!trial) return;
  }
}

/// For a job that has at least one output.
GUARDIV_NOINLINE inline void run_groups(const group_job& job) {
  const auto arrays_of = [](const strided* x) {
    return x != nullptr && x->made != nullptr ? x->made->count : 0;
  };
  int arrays = arrays_of(job.mask);
  for (int k = 0; k < job.input_count; ++k) arrays += arrays_of(job.inputs[k]);
  with_scratch(arrays, [&](scratch room) { run_groups_in(job, room); });
}

/// Lowers `least`, which threads share.
inline void lower_shared(std::int64_t& least, std::int64_t number) {
  std::int64_t seen = __atomic_load_n(&least, __ATOMIC_RELAXED);
  while (number < seen && !__atomic_compare_exchange_n(&least, &seen, number, true,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

/// Lowers it to the number of output `i` of a group.
inline void note_refusal(const group& g, std::int64_t i, std::int64_t& least) {
  lower_shared(least,
               reinterpret_cast<std::intptr_t>(g.part(i, 1).other(reduction_loops::numbers).data));
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
