#pragma once

#include <guardiv/cpu/arrangement.hpp>

// Checks a job of any strides, plans it once into panels, and shares those among threads.

namespace guardiv::detail::inline GUARDIV_ABI {

/// An array with no memory, whose addresses count in row-major order along all but some axes.
GUARDIV_NOINLINE inline strided numbering(const job& j, axis_set except) {
  return row_major(j.function, reduced_shape(j.arrays->array->shape, except, true), 1);
}

/// Runs a job whose outputs have all axes and overlap nothing.
inline void run_loops(const job& j, scratch room) {
  const dims& shape = j.arrays->array->shape;
  static constexpr storage as_numbers{nullptr, nullptr, 1, 1};
  const int count = j.all_arrays + (j.refusal != nullptr ? 1 : 0);
  const auto numbers = [&](axis_set except) {
    return &(*room.take<strided>(1) = numbering(j, except));
  };
  if (j.refusal != nullptr) j.arrays[j.all_arrays] = source_of(*numbers(j.axes), as_numbers);
  // Loops over several axes follow memory, so there the positions of elements are an array too.
  const bool has_positions = j.uses_positions && has_several(j.axes);
  auto* const all = room.take<const strided*>(count + 1);
  for (int k = 0; k < count; ++k) all[k] = j.arrays[k].array;
  all[count] = has_positions ? numbers(~j.axes) : nullptr;
  const int each = (count + 1) * loop_nest::room_for(shape.size());
  auto* const table = room.take<std::int64_t>(2 * each);
  loop_nest kept(shape, all, count, table, ~j.axes);
  loop_nest reduced(shape, all, count + (has_positions ? 1 : 0), table + each, j.axes, false);
  const bool is_shuffled = has_positions && shuffles_positions(reduced, count, j.any_order);
  const std::int64_t elements = reduced.steps(), outputs = kept.steps();
  if (outputs == 0) return;
  const arrangement panels = arrange(j, kept, reduced);
  const std::int64_t width = kept.extent(0), layers = panels.layers;
  const bool along = stride_order(*reduced.strides(0)) < stride_order(*kept.strides(0));
  // Threads share the outputs if each gets a few rows or a few lines of columns, and else the
  // chunks of each pass.
  const std::int64_t unit = width < 32 && !along ? width : 1;
  int pieces = j.threads->pieces_for(
      outputs * greater<std::int64_t>(elements, 1) * (*all)->element_size, outputs / unit);
  if (elements > threshold.chunk && outputs < pieces * (along ? 8 : 512)) pieces = 1;
  const traffic memory = traffic_of(j, outputs * elements);
  std::int64_t least = limits<std::int64_t>::max();
  for (bool trial = j.refusal != nullptr; trial || j.outputs > 0; trial = false) {
    j.threads->share(
        pieces, outputs / unit, room, [&](std::int64_t begin, std::int64_t end, scratch own) {
          source* const arrays = pieces == 1 ? j.arrays : own.take<source>(count);
          for (int k = 0; k < count; ++k) {
            source& x = arrays[k];
            if (pieces > 1) x = j.arrays[k];
            if (pieces > 1 && x.made != nullptr) x.leaves = arrays + (x.leaves - j.arrays);
            x.at = {nullptr, *kept.strides(k), *reduced.strides(k)};
            if (layers > 1) x.gap = kept.strides(k)[1] - width * x.at.row;
            if (elements > 0 && !reduced.is_even(k)) x.runs = reduced.strides(k);
          }
          group g = j;
          g.arrays = arrays, g.count = elements, g.memory = memory;
          if (layers > 1) g.width = width, g.packed = panels.packed;
          if (panels.are_heads) g.next_rows = kept.strides(0)[1];
          g.runs = reduced.depth() > 1 && elements > 0 ? &reduced : nullptr;
          if (is_shuffled && elements > 0) g.positions = reduced.strides(count);
          g.threads = pieces == 1 ? j.threads : &this_thread;
          g.refused = trial ? &least : nullptr, g.numbers = arrays + j.all_arrays;
          bool in_rows = g.runs == nullptr;
          for (int k = 0; k < j.inputs; ++k)
            in_rows = in_rows && arrays[k].lies_along() && arrays[k].gap == 0;
          for (std::int64_t first = begin * unit, n = 0, last = 0, most = 0; first < end * unit;
               first += n, last = n) {
            const std::int64_t left = end * unit - first, column = first == 0 ? 0 : first % width;
            const std::int64_t whole = column == 0 && left >= width ? width * layers : width;
            n = lesser(whole - (first == 0 ? 0 : first % whole), left);
            g.size = n = n > width && n < whole ? n - n % width : n;
            if (n != last) most = 0, g.bytes_per_output = j.bytes_per_output;
            for (int k = 0; k < count; ++k)
              arrays[k].at.data = advanced(all[k]->data, kept.offset(kept.strides(k), first));
            scratch panel_room = own;
            g.room = &panel_room;
            j.shortened == nullptr ? run_panel(j, g, count, in_rows, most)
                                   : j.shortened->run(j, g, count, in_rows);
          }
          if (memory == traffic::stream) finish_streaming();
        });
    if (least != limits<std::int64_t>::max()) j.refusal(j.function, least);
    if (!trial || j.stores_aside) return;
  }
}

/// Goes on with output `k` in another place, and then copies it from there.
inline void run_elsewhere(const job& j, scratch room, int k, const strided& place);

/// A few results are made on the stack, so that the trial is the only run.
GUARDIV_NOINLINE inline void run_aside(job j, scratch room) {
  alignas(64) std::byte memory[aside_bytes];
  const strided& out = *j.out().array;
  j.stores_aside = true;
  run_elsewhere(j, room, 0,
                {row_major(j.function, out.shape, out.element_size), memory, out.element_size});
}

/// Checks the outputs from `k` on, and runs the job as if its inputs were read first: an output
/// that could change one is made on the heap.
GUARDIV_NOINLINE inline void run_checked(const job& j, scratch room, int k) {
  const dims& shape = j.arrays->array->shape;
  if (k == j.outputs) return run_loops(j, room);
  source& out = j.arrays[j.inputs + k];
  const strided& given = *out.array;
  const bool whole = k == 0 && j.maps;
  const strided placed =
      with_all_axes(j.function, given, shape, j.axes, k == 0 ? j.rule : result_axes::dropped);
  for (int other = k + 1; other < j.outputs; ++other)
    require_apart(j.function, placed, *j.arrays[j.inputs + other].array);
  out.array = &placed;
  if (j.may_go_aside && !whole && j.outputs == 1) {
    const std::int64_t bytes = element_count(given.shape) * given.element_size;
    if (bytes > 0 && bytes <= aside_bytes) return run_aside(j, room);
  }
  // A single result is stored after all its elements are read, and a row just after its own are.
  const bool is_single = !whole && j.outputs == 1 && element_count(given.shape) <= 1;
  const address_range written(given);
  bool endangered = false;
  for (int i = 0; i < j.all_arrays && !is_single; ++i) {
    const source& x = j.arrays[i];
    if (j.is_output(i) || x.made != nullptr || x.how->stored == 0) continue;
    endangered = endangered ||
                 (may_overlap(*x.array, given, written) && !(whole && coincides(*x.array, given)));
  }
  if (!endangered) return run_checked(j, room, k + 1);
  run_elsewhere(j, room, k, heap_array(placed.shape, placed.element_size));
}

inline void run_elsewhere(const job& j, scratch room, int k, const strided& place) {
  source& out = j.arrays[j.inputs + k];
  const strided& given = *out.array;
  out.array = &place;
  run_checked(j, room, k + 1);
  copy_array(out.how->copy(), given, place);
}

/// Checks and plans a job.
GUARDIV_ENGINE_ENTRY void run_job(const job& j) {
  for (int k = 1; k < j.inputs; ++k)
    require_broadcast(j.function, j.arrays[k].array->shape, j.arrays->array->shape);
  const int leaves = j.all_arrays - j.inputs - j.outputs - (j.shortened != nullptr ? 1 : 0);
  with_scratch(leaves, [&](scratch room) { run_checked(j, room, 0); });
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
