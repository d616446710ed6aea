#pragma once

#include <guardiv/array/lengths.hpp>
#include <guardiv/cpu/job.hpp>

// Rows of several lengths as one group. Nothing here depends on types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Whether array `k` of a job under `lengths` has elements that a ragged group cannot read where
/// they lie. Staging takes whole rectangles, and so would read what is absent.
inline bool needs_copy(const job& j, const group& g, int k) {
  const source& x = g.arrays[k];
  // The lengths and the numbers of the outputs come last.
  if (k >= j.all_arrays - 1 || j.is_output(k)) return false;
  if (x.made != nullptr || x.how->stored == 0 || x.at.column == 0) return false;
  const bool is_staged_leaf = k >= j.inputs && j.fused == nullptr;
  return is_staged_leaf || !x.lies_along();
}

/// How many elements a ragged group of a panel may have, given whether it takes `copies`. Long rows
/// that lie along memory are not worth those, since a group for each costs less.
inline std::int64_t ragged_elements(const job& j, const group& g, bool copies) {
  std::int64_t bytes = copies && j.maps ? g.out().how->stored : 0;
  bool is_scattered = j.maps && g.out().at.column != g.out().how->stored;
  for (int k = 0; copies && k < j.all_arrays; ++k) {
    if (!needs_copy(j, g, k)) continue;
    bytes += g.arrays[k].how->stored;
    is_scattered |= g.arrays[k].at.column != g.arrays[k].how->stored;
  }
  if (bytes == 0) return mapped_group_bytes / greater<std::int64_t>(g.arrays->how->held, 4);
  // Beside its copies, an element may be staged and kept.
  return is_scattered || g.count < 128 ? mapped_group_bytes / (bytes + 8) : 0;
}

/// Finds how many rows suit one ragged group of at most so many `elements`, and writes their
/// lengths to `ends` and the greatest of those to `longest`.
inline std::int64_t ragged_rows(length_type type, plane lengths, std::int64_t rows,
                                std::int64_t elements, std::int64_t* ends, std::int64_t& longest) {
  const std::int64_t most = lesser(rows, few_outputs), chunk = threshold.chunk;
  std::int64_t n = 0, so_far = 0;
  for (; n < most; ++n) {
    const std::int64_t end = type.at(lengths.at(n)), with_it = greater(so_far, end);
    if (end == 0 || end > chunk || (n + 1) * with_it > elements) break;
    ends[n] = end, so_far = with_it;
  }
  longest = so_far;
  return n;
}

/// Copies the rows of a ragged group, each with its last element in the place of those it lacks.
template <std::unsigned_integral T>
GUARDIV_NOINLINE void copy_present(const group& g, plane to, plane from) {
  for (std::int64_t r = 0, count = g.count; r < g.size; ++r) {
    std::byte* const row = to.at(r);
    const std::byte* const first = from.at(r);
    for (std::int64_t e = 0, last = g.ends[r] - 1; e < count; ++e)
      write(row + e * std::int64_t{sizeof(T)}, read<T>(first + lesser(e, last) * from.column));
  }
}

/// Visits a ragged group by way of dense copies of its first `count` arrays. Results for its
/// elements are made over copies of `absent`, and so the whole rectangle is stored.
GUARDIV_NOINLINE inline void visit_copies(const job& j, group g, int count, const plane& absent) {
  const source* const given = g.arrays;
  source* const copies = g.room->take<source>(count);
  const auto dense_rows = [&](std::int64_t size) {
    return dense(g.room->take(g.size * g.count * size), g.count, size);
  };
  for (int k = 0; k < count; ++k) {
    source& x = copies[k] = given[k];
    if (x.made != nullptr) x.leaves = copies + (x.leaves - given);
    if (!needs_copy(j, g, k)) continue;
    const std::int64_t size = x.how->stored;
    x.at = dense_rows(size);
    (size == 4   ? copy_present<std::uint32_t>
     : size == 8 ? copy_present<std::uint64_t>
     : size == 2 ? copy_present<std::uint16_t>
                 : copy_present<std::uint8_t>)(g, x.at, given[k].at);
  }
  const bool maps = j.maps && g.stores();
  const source& out = g.out();
  plane& results = copies[j.inputs].at;
  if (maps) {
    results = dense_rows(out.how->stored);
    run_kernel(out.how->copy(), nullptr, 1, g.size * g.count, results, absent);
  }
  g.arrays = copies, g.memory = traffic::cached;
  j.visit(j.self, g, false);
  if (maps) run_kernel(out.how->copy(), nullptr, g.size, g.count, out.at, results);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
