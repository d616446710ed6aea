#pragma once

#include <guardiv/cpu/walk_lines.hpp>

// Brings a group to the kernel whose lanes take turns along a row. Nothing here depends on types.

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
  p.g.set_positions(t, part.c), t.ends = p.g.ends;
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
      k.block_state.fields > most_light_fields || !g.has_many_long_runs(first) || !p.lies_along())
    return false;
  return g.size < short_count / 2 || stride_order(first.runs[1]) < stride_order(first.at.row);
}

/// Takes in such runs from `begin` on, or a part of one, and says how many elements that was. Each
/// has a total of its own at first.
GUARDIV_NOINLINE inline std::int64_t walk_runs(const pass& p, std::int64_t begin, std::int64_t end,
                                               scratch room) {
  const group& g = p.g;
  const state_size size = p.kernels.total;
  const std::int64_t n = lesser(end - begin, g.run_from(begin));
  std::int64_t runs = 1;
  if (n == g.runs->extent(0)) {
    const std::int64_t evenly_spaced = g.runs->extent(1) - begin / n % g.runs->extent(1);
    const std::int64_t with_room = stage_bytes / 4 / (size.field * size.fields);
    runs = lesser(lesser((end - begin) / n, evenly_spaced), with_room);
  }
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
/// order matters it ends as a block does, so a block that the end of a run cuts is listed or
/// staged. Runs of less than a line are always staged, which `one_block` counts on.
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
    if (n < longest_listed_run && end - begin >= p.block() && lists_lines(p))
      return walk_lines(p, begin, end - begin, room);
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

}  // namespace guardiv::detail::inline GUARDIV_ABI
