#pragma once

#include <guardiv/cpu/walk_across.hpp>

// One pass of an accumulator over a group, in the order of plan/order.hpp. Nothing here depends on
// types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// How far the kernel along rows is to fetch ahead of inputs that are far away. Two arrays keep
/// memory busy as it is, and are slower for being fetched.
GUARDIV_NOINLINE inline std::int64_t ahead_of(const plane* inputs, int count) {
  for (const plane* x = inputs + 1; x < inputs + count; ++x) {
    if (x->row != 0 && x->column >= inputs->column && x->data != inputs->data) return 0;
  }
  return fetched_ahead;
}

/// Runs the kernel along rows on an area, whose inputs are at `planes`.
GUARDIV_HOST_INLINE void run_along(const pass& p, const area& part, const plane* planes,
                                   bool in_memory, bool padded) {
  const plane to = p.totals.from(0, part.r);
  tile t{part.rows, part.columns, &to, planes, p.kernels.parameters};
  t.fresh = p.fresh, t.widens = p.kernels.absorb != p.kernels.merge, t.has_line_before = padded;
  p.g.set_positions(t, part.c);
  if (in_memory) t.memory = p.g.memory;
  if (t.memory != traffic::cached) t.ahead = ahead_of(planes, p.count);
  p.kernels.along(t);
}

/// Takes in up to `n` elements from `begin` on, a few rows at a time, and says how many. Bit k of
/// `staged` says whether input k is.
GUARDIV_NOINLINE inline std::int64_t walk_in_parts(const pass& p, std::int64_t begin,
                                                   std::int64_t n, unsigned staged, bool pads,
                                                   scratch room) {
  const group& g = p.g;
  // What all rows share is staged once.
  std::int64_t own = 0, shared = 0;
  bool in_layers = false;
  for (int k = 0; k < p.count; ++k) {
    const source& x = p.inputs[k];
    if ((staged >> k & 1) != 0) {
      (x.repeats() ? shared : own) += greater(x.how->held, x.how->stored);
    } else {
      in_layers |= x.gap != 0;
    }
  }
  std::int64_t height = g.size;
  if (staged != 0) {
    // A transposition needs several outputs at a time, to use whole cache lines.
    const std::int64_t capacity = lesser(2 * stage_bytes, room.left() / 2);
    const bool turns = stride_order(p.inputs->at.row) < stride_order(p.inputs->at.column);
    const std::int64_t bytes = shared + own * (turns ? lesser<std::int64_t>(g.size, 8) : 1);
    n = lesser(n, greater(capacity / bytes / pass::unit * pass::unit, p.block()));
    if (own > 0) height = greater<std::int64_t>((capacity / n - shared) / own, 1);
    if (own > 0 && height > 4) height -= height % 4;
  }
  plane* const planes = room.take<plane>(p.count);
  for (area part{0, begin, 0, n}; part.r < g.size; part.r += part.rows) {
    part.rows = lesser(
        height, in_layers ? lesser(g.width - part.r % g.width, g.size - part.r) : g.size - part.r);
    scratch spare = room;
    for (int k = 0; k < p.count; ++k) {
      const source& x = p.inputs[k];
      planes[k] = (staged >> k & 1) != 0
                      ? g.gather(x, part, false, spare)
                      : plane{g.address(x, part.r, begin), x.at.row, x.at.column};
    }
    run_along(p, part, planes, own == 0, pads);
  }
  return n;
}

/// Whether the order is free, and the runs of one output make better rows for the kernel than one
/// run of each output does: the outputs are few, or further apart than the runs.
inline bool runs_are_rows(const pass& p) {
  const group& g = p.g;
  const source& first = *p.inputs;
  const fold_kernels& k = p.kernels;
  if (first.runs == nullptr || k.ordered || k.lanes == 1 || k.uses_positions ||
      k.block_state.fields > most_light_fields || !g.has_many_long_runs(first))
    return false;
  for (const source* x = p.inputs; x < p.inputs + p.count; ++x) {
    if (!x->how->per_row && !x->lies_along()) return false;
  }
  return g.size < short_count / 2 || stride_order(first.runs[1]) < stride_order(first.at.row);
}

/// Takes in such runs from `begin` on, or a part of one, and says how many elements that was. Each
/// has a total of its own at first.
GUARDIV_NOINLINE inline std::int64_t walk_runs(const pass& p, std::int64_t begin, std::int64_t end,
                                               scratch room) {
  const group& g = p.g;
  const state_size size = p.kernels.total;
  const std::int64_t n = lesser(end - begin, g.run_from(begin)), turns = g.runs->extent(1);
  const std::int64_t most = greater<std::int64_t>(stage_bytes / 4 / (size.field * size.fields), 1);
  const std::int64_t runs =
      n < g.runs->extent(0) ? 1
                            : lesser(lesser((end - begin) / n, turns - begin / n % turns), most);
  const pass each_run{p.kernels, g, p.inputs, p.count, size.take(room, runs)};
  plane* const planes = room.take<plane>(p.count);
  for (std::int64_t r = 0; r < g.size; ++r) {
    for (int k = 0; k < p.count; ++k) {
      const source& x = p.inputs[k];
      planes[k] = {g.address(x, r, begin), x.runs != nullptr ? x.runs[1] : n * x.at.column,
                   x.at.column};
    }
    run_along(each_run, {0, begin, runs, n}, planes, true, false);
    p.absorb(p.kernels.merge, r, 1, each_run.totals, runs, size.field);
  }
  return runs * n;
}

/// Takes in a piece from `begin` on with the kernel along rows, and says how long it was. Where the
/// order matters it ends as a block does, so a block that the end of a run cuts is staged.
inline std::int64_t walk_along(const pass& p, std::int64_t begin, std::int64_t end, scratch room) {
  const group& g = p.g;
  if (runs_are_rows(p)) return walk_runs(p, begin, end, room);
  std::int64_t n = end - begin;
  // Runs matter only to an input that can be read where it lies.
  for (const source* x = p.inputs; g.runs != nullptr && x < p.inputs + p.count; ++x) {
    if (x->runs != nullptr && x->lies_along()) n = lesser(n, g.run_from(begin));
  }
  if (begin + n < end && (p.kernels.ordered || p.kernels.lanes == 1 || n < p.kernels.lanes ||
                          n * g.size < pass::unit)) {
    n &= -p.block();
    if (!g.has_long_runs(g.size) && g.run_from(0) < g.count) n = end - begin;
    n = n == 0 ? lesser(p.block(), end - begin) : n;
  }
  // Many short rows are quicker to stage than to read in part.
  const bool pads = n < p.kernels.lanes && g.size >= short_count;
  plane* const planes = room.take<plane>(p.count);
  unsigned staged = 0;
  bool in_layers = false;
  for (int k = 0; k < p.count; ++k) {
    const source& x = p.inputs[k];
    if (x.how->per_row || (!pads && g.lies_in_place(x, {0, begin, 1, n}, false))) {
      planes[k] = {g.address(x, 0, begin), x.at.row, x.at.column}, in_layers |= x.gap != 0;
    } else {
      staged |= 1U << k;
    }
  }
  if (staged != 0 || in_layers) return walk_in_parts(p, begin, n, staged, pads, room);
  run_along(p, {0, begin, g.size, n}, planes, true, false);
  return n;
}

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

/// Leaves in `totals` those of a whole group. If it `fuses`, the kernels read the arrays of its
/// formulas.
GUARDIV_NOINLINE inline void fold_group(fold_kernels& k, const group& g, const source* inputs,
                                        int count, bool fuses, const plane& totals) {
  scratch room = *g.room;
  if (fuses && k.along == g.fused->replaced) {
    source* const leaves = room.take<source>(most_fused_arrays);
    int found = 0;
    for (const source* x = inputs; x < inputs + count; ++x) {
      for (int i = 0; i < (x->made != nullptr ? x->made->inputs : 1); ++i)
        leaves[found++] = x->made != nullptr ? x->leaves[i] : *x;
    }
    inputs = leaves, count = g.fused->arrays;
    k.along = g.fused->along, k.across = g.fused->across, k.across_unmasked = nullptr;
    k.parameters = g.fused->parameters, k.takes_every_other = false;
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
