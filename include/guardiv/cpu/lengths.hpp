#pragma once

#include <guardiv/array/lengths.hpp>
#include <guardiv/cpu/planner.hpp>
#include <guardiv/cpu/ragged.hpp>

// Under `gd::lengths`, each row is a short row and nothing else, so no program knows of them.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Throws for a length that is out of range, or else for the first row that is too short.
GUARDIV_ENGINE_ENTRY void check_lengths(const job& j, const row_ends& ends) {
  const std::int64_t extent = j.arrays->array->shape[__builtin_ctz(j.axes)], least = ends.least;
  const strided numbers = numbering(j, j.axes);
  const strided distinct = {without_repeats(ends.lengths), ends.lengths.data,
                            ends.lengths.element_size};
  if (element_count(numbers.shape) == 0) return;
  // The numbers of the first outputs that have each length.
  const own_nest nest(without_repeats(broadcast(j.function, distinct, numbers.shape)).shape,
                      {&distinct, &numbers});
  const length_type type = ends.type;
  std::int64_t first = limits<std::int64_t>::max();
  nest.for_each_run(0, nest.steps(), [&](std::int64_t step, std::int64_t count) {
    const plane run{distinct.data + nest.offset(nest.strides(0), step), *nest.strides(0), 0};
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t n = type.at(run.at(i));
      if (__builtin_expect(n >= least && n <= extent, 1)) continue;
      if (n < 0 || n > extent)
        fail<std::out_of_range>(j.function, "length ", n, " does not fit an axis of extent ",
                                extent);
      first = lesser(first, nest.offset(nest.strides(1), step + i));
    }
  });
  // The program's own trial finds these too, and any before them.
  if (first != limits<std::int64_t>::max() && j.refusal == nullptr) ends.refuse(j.function, first);
}

struct rows_with_ends : short_rows {
  const row_ends& ends;
  /// Repeats the bits of an absent element.
  kernel fill;
};

/// Runs each stretch of rows with one length as a panel, or where that takes more rows, a ragged
/// group. The lengths are the last of the job's arrays.
GUARDIV_ENGINE_ENTRY void run_short_rows(const job& j, group& g, int count, bool in_rows) {
  const std::int64_t size = g.size, extent = g.count;
  auto* const starts = g.room->take<std::byte*>(count);
  for (int k = 0; k < count; ++k) starts[k] = g.arrays[k].at.data;
  const scratch room = *g.room;
  const plane lengths = g.arrays[j.all_arrays - 1].at;
  const auto& self = static_cast<const rows_with_ends&>(*j.shortened);
  const length_type type = self.ends.type;
  const plane absent = dense(as_bytes(&self.ends.absent), 0, 0);
  const source out = g.out();
  const auto fill = [&](std::int64_t r, std::int64_t rows, std::int64_t end) {
    if (!j.maps || !g.stores() || end == extent) return;
    const plane rest = out.at.from(r, end);
    (rest.column == out.how->stored ? self.fill : out.how->copy())(
        {rows, extent - end, &rest, &absent, nullptr, g.memory});
  };
  // Short rows are copied too, so that all their absent results are stored at once.
  const bool copies = !in_rows || (j.maps && (!out.lies_along() || extent < 2 * short_count));
  const bool mixes = lengths.row != 0 && j.is_program && !j.masked;
  // Unless that would overwrite an input, the ends of all rows are stored at once, and first.
  bool fills_first = j.maps && g.memory != traffic::stream;
  for (int k = 0; k < count; ++k) fills_first &= j.is_output(k) || starts[k] != out.at.data;
  // With room for no elements, no rows share a ragged group.
  const std::int64_t elements = mixes ? ragged_elements(j, g, copies) : 0;
  std::int64_t ends[few_outputs];
  for (std::int64_t r = 0, n = 0; r < size; r += n, *g.room = room) {
    const std::int64_t length = type.at(lengths.at(r));
    n = lengths.row == 0 ? size : 1;
    while (r + n < size && type.at(lengths.at(r + n)) == length) ++n;
    for (int k = 0; k < count; ++k)
      g.arrays[k].at.data = advanced(starts[k], r * g.arrays[k].at.row);
    g.bytes_per_output = j.bytes_per_output;
    g.size = ragged_rows(type, lengths.from(r, 0), size - r, elements, ends, g.count);
    if (g.size <= n) {
      std::int64_t most = 0;
      g.size = n, g.count = length, g.ends = nullptr;
      run_panel(j, g, count, in_rows, most), fill(r, n, length);
      continue;
    }
    n = g.size, g.ends = ends, g.across = false;
    if (copies) {
      visit_copies(j, g, count, absent), fill(r, n, g.count);
    } else if (fills_first) {
      std::int64_t shortest = g.count;
      for (std::int64_t i = 0; i < n; ++i) shortest = lesser(shortest, ends[i]);
      fill(r, n, shortest), j.visit(j.self, g, true);
    } else {
      j.visit(j.self, g, true);
      for (std::int64_t i = 0; j.maps && i < n; ++i) fill(r + i, 1, ends[i]);
    }
  }
  g.count = extent, g.ends = nullptr;
}

/// Copies elements one by one.
template <std::unsigned_integral T>
kernel copy_singly() {
  return [](const tile& t) { copy_kernel<T>::copy_each(t.output(), t.input(), t.rows, t.columns); };
}

/// Elements that lie a few apart are parted by shuffles, which load what is between them too. That
/// may be absent, so such an input gets a storage of its `own` that does without.
GUARDIV_NOINLINE inline void avoid_gaps(source& x, storage& own) {
  const std::int64_t size = x.how->stored;
  bool has_gaps = false;
  for (const std::int64_t stride : x.array->strides)
    has_gaps |= unsigned_abs(stride) >= 2 && unsigned_abs(stride) <= most_channels;
  if (!has_gaps || size == 0) return;
  own = *x.how, own.reads_gaps = false, x.how = &own;
  own.copy = size == 4   ? copy_singly<std::uint32_t>
             : size == 8 ? copy_singly<std::uint64_t>
             : size == 2 ? copy_singly<std::uint16_t>
                         : copy_singly<std::uint8_t>;
}

/// Checks the lengths and runs a job of so many `Arrays`, whose first output has elements of the
/// size of `Bits`.
template <std::unsigned_integral Bits, int Arrays>
void run_shortened(job j, const row_ends& ends) {
  static constexpr storage as_lengths{nullptr, nullptr, 1, 1};
  storage own[Arrays];
  for (int k = 0; k < Arrays; ++k) {
    if (!j.is_output(k) && j.arrays[k].made == nullptr) avoid_gaps(j.arrays[k], own[k]);
  }
  const rows_with_ends rows{
      {&run_short_rows<>}, ends, kernel_for<map_kernel<repetition<Bits>, true>>()};
  j.shortened = &rows, j.arrays[j.all_arrays++] = source_of(ends.lengths, as_lengths);
  check_lengths(j, ends);
  run_job(j);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
