#pragma once

#include <guardiv/cpu/line_list.hpp>
#include <guardiv/cpu/pass.hpp>

// Brings runs to the kernel along rows, in a fold whose order matters. Its blocks do not end where
// the runs do, so it is given a list of their lines. Nothing here depends on types.

namespace guardiv::detail::inline GUARDIV_ABI {

inline bool lists_lines(const pass& p) {
  return p.kernels.ordered && p.kernels.lanes > 1 && p.g.has_listed_runs() && p.lies_along();
}

/// Whether the runs of the outputs take turns in memory, as the channels of NCHW do.
inline bool are_interleaved(const group& g, const source& x) {
  return g.size > 1 && x.runs != nullptr && stride_order(x.at.row) < stride_order(x.runs[1]);
}

/// How far the kernel is to fetch ahead of listed lines: to a run that it reads soon.
inline std::int64_t ahead_of_runs(const group& g, const source& x) {
  if (g.memory == traffic::cached) return 0;
  const std::int64_t length = g.runs->extent(0) * x.how->held;
  if (x.runs == nullptr || length > 2 * fetched_ahead) return fetched_ahead;
  return are_interleaved(g, x) ? (1024 / length + 1) * x.at.row : (4096 / length + 1) * x.runs[1];
}

/// Takes in whole blocks among the `n` elements from `begin` on, and says how many elements that
/// was.
GUARDIV_NOINLINE inline std::int64_t walk_lines(const pass& p, std::int64_t begin, std::int64_t n,
                                                scratch room) {
  const group& g = p.g;
  if (are_interleaved(g, *p.inputs)) {
    // Each run is a stream of its own, and the processor follows only a few.
    const std::int64_t least = g.memory == traffic::cached ? 2048 : 1024;
    n = lesser(n, least - 1 + g.run_from(begin + least - 1));
  }
  std::int64_t bytes = 0;
  for (const source* x = p.inputs; x < p.inputs + p.count; ++x)
    bytes += x->how->per_row ? 0 : line_list::bytes_per_block(g, *x, p.kernels.lanes);
  const std::int64_t most = greater<std::int64_t>(lesser(stage_bytes, room.left() / 2) / bytes, 1);
  area part{0, begin, g.size, lesser(n / p.block(), most) * p.block()};
  auto* const lists = room.take<line_list>(p.count);
  auto* const offsets = room.take<const std::int64_t*>(p.count);
  plane* const planes = room.take<plane>(p.count);
  for (int k = 0; k < p.count; ++k) {
    const source& x = p.inputs[k];
    if (x.how->per_row) continue;
    lists[k] = line_list(g, x, part, p.kernels.lanes, room);
    offsets[k] = lists[k].offsets();
    if (lists[k].has_joints() || x.gap != 0) part.rows = 1;
  }
  const std::int64_t ahead = ahead_of_runs(g, *p.inputs);
  for (; part.r < g.size; part.r += part.rows) {
    for (int k = 0; k < p.count; ++k) {
      const source& x = p.inputs[k];
      planes[k] = {g.address(x, part.r, 0), x.at.row, x.at.column};
      if (!x.how->per_row) lists[k].join(planes[k].data);
    }
    const plane to = p.totals.from(0, part.r);
    p.kernels.along({part.rows, part.columns, &to, planes, p.kernels.parameters, g.memory, ahead,
                     p.fresh, offsets, p.kernels.absorb != p.kernels.merge});
  }
  return part.columns;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
