#pragma once

#include <guardiv/cpu/walk_across.hpp>
#include <guardiv/cpu/walk_along.hpp>

// One pass of an accumulator over a group, in the order of plan/order.hpp. Nothing here depends on
// types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Takes the elements from `begin` to `end` into the totals.
GUARDIV_NOINLINE inline void walk_pass(pass&& p, std::int64_t begin, std::int64_t end,
                                       scratch room) {
  for (std::int64_t n = 0; begin < end; begin += n, p.fresh = false) {
    // Positions are evenly spaced only within a run.
    const std::int64_t stop = p.kernels.uses_positions && p.g.positions != nullptr
                                  ? lesser(end, begin + p.g.run_from(begin))
                                  : end;
    n = p.g.size > 1 && p.kernels.across != nullptr ? p.kernels.walk_across(p, begin, stop, room)
                                                    : 0;
    if (n == 0) n = walk_along(p, begin, stop, room);
  }
}

/// Takes one output of a ragged group into its total.
inline void walk_one_row(const pass& p, std::int64_t r, scratch room) {
  group row = p.g;
  row.size = 1, row.count = p.g.ends[r], row.across = false, row.ends = nullptr;
  source* const placed = room.take<source>(p.count);
  for (int k = 0; k < p.count; ++k)
    p.g.place(p.inputs[k], {{r, 0, 1, row.count}, panel::rows_are::outputs}, placed[k], room);
  walk_pass({p.kernels, row, placed, p.count, p.totals.from(0, r)}, 0, row.count, room);
}

/// Takes all elements, of which there is at least one. Threads share the chunks.
inline void walk_chunks(pass&& p, scratch room) {
  const group& g = p.g;
  if (g.count <= threshold.chunk) return walk_pass(static_cast<pass&&>(p), 0, g.count, room);
  const std::int64_t length = chunk_length(g.count, threshold.chunk);
  const std::int64_t chunks = (g.count - 1) / length + 1;
  const int pieces = g.threads->pieces_for(g.count * g.size * p.inputs->how->held, chunks);
  // One thread merges its chunks at once. Several keep them all, to be merged in the same order.
  const state_size size = p.kernels.total;
  const buffer heap = pieces == 1 ? buffer() : buffer(size.fields * chunks * g.size * size.field);
  const plane parts =
      pieces == 1 ? size.take(room, g.size) : dense(heap.get(), chunks * g.size, size.field);
  const auto merge = [&](std::int64_t count) {
    p.absorb(p.kernels.merge, 0, g.size, parts, count, g.size * size.field), p.fresh = false;
  };
  g.threads->share(pieces, chunks, room, [&](std::int64_t begin, std::int64_t end, scratch own) {
    for (std::int64_t i = begin; i < end; ++i) {
      const plane part = parts.from(0, pieces == 1 ? 0 : i * g.size);
      walk_pass({p.kernels, g, p.inputs, p.count, part}, i * length,
                lesser(g.count, (i + 1) * length), own);
      if (pieces == 1) merge(1);
    }
  });
  if (pieces > 1) merge(chunks);
}

/// The arrays of some inputs, of which at least one is a formula and stands for its own.
inline const source* leaves_of(const source* inputs, int count, scratch& room) {
  if (count == 1) return inputs->leaves;
  source* const leaves = room.take<source>(most_fused_arrays);
  source* next = leaves;
  for (const source* x = inputs; x < inputs + count; ++x) {
    for (int i = 0; i < (x->made != nullptr ? x->made->inputs : 1); ++i)
      *next++ = x->made != nullptr ? x->leaves[i] : *x;
  }
  return leaves;
}

/// Leaves in `totals` those of a whole group. If it `fuses`, the kernels read the arrays of its
/// formulas.
GUARDIV_ENGINE_ENTRY void fold_group(fold_kernels& k, const group& g, const source* inputs,
                                     int count, bool fuses, const plane& totals) {
  scratch room = *g.room;
  if (fuses && k.along == g.fused->replaced) {
    inputs = leaves_of(inputs, count, room), count = g.fused->arrays;
    k.along = g.fused->along, k.across = g.fused->across, k.across_unmasked = nullptr;
    k.parameters = g.fused->parameters, k.takes_every_other = false;
    // These may be as ready for the kernel as the inputs of a `settled` group are.
    bool ready = !g.across && g.runs == nullptr && g.count <= threshold.chunk;
    plane planes[most_fused_arrays];
    for (int i = 0; ready && i < count; ++i)
      ready = inputs[i].lies_along() && inputs[i].gap == 0, planes[i] = copy_of(inputs[i].at);
    if (ready && (g.size < short_count || g.count >= k.lanes || g.ends != nullptr))
      return run_along({k, g, inputs, count, totals}, {0, 0, g.size, g.count}, planes, true, false);
  }
  // Outputs that have the same elements, as those of a mask often do, are one output.
  bool same = g.size > 1;
  for (int i = 0; same && i < count; ++i) same = inputs[i].repeats();
  if (g.ends != nullptr) {
    for (std::int64_t r = 0; r < g.size; ++r) walk_one_row({k, g, inputs, count, totals}, r, room);
    return;
  }
  if (!same) return walk_chunks({k, g, inputs, count, copy_of(totals)}, room);
  group one = g;
  one.size = 1, one.across = false;
  walk_chunks({k, one, inputs, count, totals}, room);
  for (int f = 0; f < k.total.fields; ++f)
    repeat_bytes(totals.at(f), totals.column, g.size * totals.column);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
