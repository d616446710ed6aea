#pragma once

#include <guardiv/array/lengths.hpp>
#include <guardiv/cpu/planner.hpp>

// Under `gd::lengths`, each row is a short row and nothing else, so no program knows of them.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Throws for a length that is out of range, or else for the first row that is too short.
GUARDIV_NOINLINE inline void check_lengths(const job& j, const row_ends& ends) {
  const dims& shape = j.arrays->array->shape;
  const std::int64_t extent = shape[__builtin_ctz(j.axes)];
  const strided numbers{row_major(j.function, reduced_shape(shape, j.axes, true), 1)};
  const strided distinct = {without_repeats(ends.lengths), ends.lengths.data,
                            ends.lengths.element_size};
  if (element_count(numbers.shape) == 0) return;
  // The numbers of the first outputs that have each length.
  const own_nest nest(without_repeats(broadcast(j.function, distinct, numbers.shape)).shape,
                      {&distinct, &numbers});
  std::int64_t first = limits<std::int64_t>::max();
  for (std::int64_t step = 0, steps = nest.steps(); step < steps; ++step) {
    const std::int64_t n = ends.type.at(distinct.data + nest.offset(nest.strides(0), step));
    if (n < 0 || n > extent)
      fail<std::out_of_range>(j.function, "length ", n, " does not fit an axis of extent ", extent);
    if (n < ends.least) first = lesser(first, nest.offset(nest.strides(1), step));
  }
  // The program's own trial finds these too, and any before them.
  if (first != limits<std::int64_t>::max() && j.refusal == nullptr) ends.refuse(j.function, first);
}

struct rows_with_ends : short_rows {
  const row_ends& ends;
  /// Repeats the bits of an absent element.
  kernel fill;
};

/// Finds how many rows from `r` on suit one ragged group, and writes their lengths to `ends`.
inline std::int64_t ragged_rows(const group& g, length_type type, const plane& lengths,
                                std::int64_t rows, std::int64_t* ends, std::int64_t& longest) {
  const std::int64_t elements = mapped_group_bytes / greater<std::int64_t>(g.arrays->how->held, 4);
  std::int64_t n = 0;
  for (longest = 0; n < lesser(rows, few_outputs); longest = greater(longest, ends[n++])) {
    ends[n] = type.at(lengths.at(n));
    if (ends[n] == 0 || ends[n] > threshold.chunk || (n + 1) * greater(longest, ends[n]) > elements)
      break;
  }
  return n;
}

/// Runs each stretch of rows with one length as a panel, or where that takes more rows, a ragged
/// group. The lengths are the last of the job's arrays.
GUARDIV_NOINLINE inline void run_short_rows(const job& j, group& g, int count, bool in_rows) {
  const std::int64_t size = g.size, extent = g.count;
  auto* const starts = g.room->take<std::byte*>(count);
  for (int k = 0; k < count; ++k) starts[k] = g.arrays[k].at.data;
  const scratch room = *g.room;
  const plane lengths = g.arrays[j.all_arrays - 1].at, out = g.out().at;
  const auto& self = static_cast<const rows_with_ends&>(*j.shortened);
  const length_type type = self.ends.type;
  const bool fills = j.maps && g.refused == nullptr;
  const plane absent = dense(as_bytes(&self.ends.absent), 0, 0);
  const bool mixes = lengths.row != 0 && in_rows && j.is_program && !j.masked &&
                     (!j.maps || (g.out().is_plain() && out.column == g.out().how->held));
  std::int64_t ends[few_outputs];
  for (std::int64_t r = 0, n = 0; r < size; r += n, *g.room = room) {
    const std::int64_t length = type.at(lengths.at(r));
    n = lengths.row == 0 ? size : 1;
    while (r + n < size && type.at(lengths.at(r + n)) == length) ++n;
    for (int k = 0; k < count; ++k)
      g.arrays[k].at.data = advanced(starts[k], r * g.arrays[k].at.row);
    g.bytes_per_output = j.bytes_per_output;
    const std::int64_t mixed =
        mixes ? ragged_rows(g, type, lengths.from(r, 0), size - r, ends, g.count) : 0;
    const bool is_ragged = mixed > n;
    if (is_ragged) {
      g.size = n = mixed, g.ends = ends, g.across = false;
      j.visit(j.self, g, true);
      g.ends = nullptr;
    } else {
      std::int64_t most = 0;
      g.size = n, g.count = length;
      run_panel(j, g, count, in_rows, most);
    }
    for (std::int64_t i = 0, rows = is_ragged ? 1 : n; fills && i < n; i += rows) {
      const std::int64_t end = is_ragged ? ends[i] : length;
      if (end == extent) continue;
      const plane rest = out.from(r + i, end);
      (out.column == g.out().how->stored ? self.fill : g.out().how->copy())(
          {rows, extent - end, &rest, &absent, nullptr, g.memory});
    }
  }
  g.count = extent;
}

/// Checks the lengths and runs a job, whose first output has elements of the size of `Bits`.
template <std::unsigned_integral Bits>
void run_shortened(job j, const row_ends& ends) {
  static constexpr storage as_lengths{nullptr, nullptr, 1, 1};
  const rows_with_ends rows{
      {&run_short_rows}, ends, kernel_for<map_kernel<repetition<Bits>, true>>()};
  j.shortened = &rows, j.arrays[j.all_arrays++] = source_of(ends.lengths, as_lengths);
  check_lengths(j, ends);
  run_job(j);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
