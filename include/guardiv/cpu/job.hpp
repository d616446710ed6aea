#pragma once

#include <guardiv/cpu/elementwise.hpp>
#include <guardiv/cpu/rows.hpp>

// A call along axes, and how a panel of it is cut into groups.

namespace guardiv::detail::inline GUARDIV_ABI {

inline void refuse_denominator(const char* function, std::int64_t output) {
  refuse_division(function, output, false);
}

struct group_arrays {
  source* all;
  int inputs;
  int outputs;
  int count;
  bool masked = false;
};

struct job;

/// What cpu/lengths.hpp puts in the place of `run_panel`.
struct short_rows {
  void (*run)(const job& j, group& g, int count, bool in_rows);
};

/// A call along axes with its types erased. Its `arrays` go on with the leaves of formulas, and
/// have room for one more. The first has the whole shape.
struct job : group {
  const char* function;
  int outputs;
  int all_arrays;
  axis_set axes;
  /// Of the first output. Any other drops the axes or keeps them.
  result_axes rule;
  const void* self;
  /// `ready` is as in `settled`.
  void (*visit)(const void* self, const group& g, bool ready);
  /// Any other visit takes no values, and stages for itself.
  bool is_program = true;
  /// What the concepts of these names say of its program.
  bool is_light = false;
  bool adds_tuples = false;
  /// Under `gd::lengths`, this runs each panel.
  const short_rows* shortened = nullptr;
  /// If not null, a trial comes first, and this throws for the first output that it refused.
  void (*refusal)(const char* function, std::int64_t output) = nullptr;
  /// Whether that trial may store. An overflow there would come before a later refusal.
  bool may_go_aside = false;

  GUARDIV_HOST_INLINE job(const char* name, const group_arrays& given, axis_set set,
                          result_axes what, const workers& pool, const void* work,
                          decltype(visit) run)
      : group(given.all, given.inputs, given.masked, pool),
        function(name),
        outputs(given.outputs),
        all_arrays(given.count),
        axes(set),
        rule(what),
        self(work),
        visit(run) {
    maps = what == result_axes::whole;
  }

  [[nodiscard]] GUARDIV_HOST_INLINE bool is_output(int k) const {
    return k >= inputs && k < inputs + outputs;
  }
};

/// How many rows the cache holds together, and scratch holds if they are staged.
inline std::int64_t rows_in_cache(const job& j, const group& g, bool ready,
                                  std::int64_t row_bytes) {
  // Rows that no cache holds, or that are read once where they lie, go together. Their runs are
  // then read in the order of memory.
  if (g.runs != nullptr && (row_bytes >= folded_group_bytes || g.takes_runs(*g.arrays)))
    return g.size;
  // So do some that are not staged whole, to share the cost of each run.
  if (g.runs != nullptr && (row_bytes > value_bytes || (g.fuses() && g.has_listed_runs()) ||
                            ((g.arrays->is_plain() || g.fuses()) && g.has_long_runs(g.size))))
    return few_outputs;
  std::int64_t staged = 0, further = 0;
  for (const source* x = g.arrays; x < g.arrays + g.inputs; ++x) {
    // What all rows share is staged and cached once, and one number for each is next to nothing.
    if (x->repeats() || g.leaves_to_map(*x)) continue;
    if (!ready && !g.fuses() && !g.takes_runs(*x) &&
        !g.lies_in_place(*x, {0, 0, 1, g.count}, false))
      staged += g.count * x->how->held;
    const source* twin = g.arrays;
    while (twin->at.data != x->at.data) ++twin;
    if (twin == x && x != g.arrays) further += g.count * x->how->held;
  }
  const std::int64_t cached =
      j.maps ? mapped_group_bytes / (row_bytes + further) : folded_group_bytes / row_bytes;
  return greater<std::int64_t>(staged > 0 ? lesser(cached, stage_bytes / staged) : cached, 1);
}

/// The same for outputs that lie either way.
inline std::int64_t outputs_in_cache(const job& j, const group& g, bool ready) {
  const source& x = *g.arrays;
  const std::int64_t row_bytes =
      greater<std::int64_t>(g.count * greater<std::int64_t>(x.how->held, 4), 1);
  if (!g.across && (stride_order(x.at.column) < stride_order(x.at.row) || g.size >= short_count))
    return rows_in_cache(j, g, ready, row_bytes);
  if (g.packed) return g.size;
  // Layers that are staged go a few at a time, so that all passes can share that.
  if (x.gap != 0 && (g.width * x.how->held < register_bytes() || (!x.is_plain() && !g.fuses())))
    return greater(stage_bytes / row_bytes, g.width);
  if (g.count >= short_count || x.lies_across(g.takes_every_other)) return g.size;
  // Any other program may keep floats of narrower elements.
  return stage_bytes / (j.is_light ? greater<std::int64_t>(g.count * x.how->held, 1) : row_bytes);
}

/// How many outputs a group has. To learn what their values take, the program is run on none.
GUARDIV_NOINLINE inline std::int64_t group_size(const job& j, const group& g, bool ready) {
  if (!j.is_program) return 1024;
  std::int64_t most = outputs_in_cache(j, g, ready);
  if (lesser(most, g.size) > few_outputs) {
    scratch room = *g.room;
    group none = g;
    none.size = 0, none.room = &room, none.bytes_per_output = g.count > threshold.chunk ? 16 : 1;
    j.visit(j.self, none, false);
    const std::int64_t each = g.bytes_per_output = none.bytes_per_output;
    // Only outputs that take very little are worth more than 1,024 to a group.
    const std::int64_t bytes = g.memory == traffic::cached ? 2 * stage_bytes : stage_bytes;
    const std::int64_t useful =
        lesser<std::int64_t>(greater<std::int64_t>(bytes / each, 1024), 4096);
    most = lesser(most, greater(lesser(value_bytes / each, useful), short_count));
    // Main memory is read fastest in whole pages, or halves of them, whose states need room too.
    if ((g.across || g.count < short_count) && g.memory != traffic::cached && most < g.size) {
      const std::int64_t beside_states = greater(lesser(most, 2 * stage_bytes / each), short_count);
      most = std::int64_t{1} << (bit_width(static_cast<unsigned>(beside_states)) - 1);
    }
    // Groups of even size leave none too narrow for the lanes.
    if (most < g.size)
      most = lesser(most, g.size / ((g.size - 1) / (most & -short_count) + 1) + short_count - 1) &
             -short_count;
  }
  return most > 4 && most < g.size ? (most + 2) & -4 : most;
}

/// Visits the outputs of a panel `most` at a time; or if that is 0, first finds it. It moves the
/// `count` arrays along.
GUARDIV_NOINLINE inline void run_groups(const job& j, group& g, int count, bool ready,
                                        std::int64_t& most) {
  if (most == 0) most = group_size(j, g, ready);
  const scratch room = *g.room;
  const bool across = g.across;
  // A group is whole layers, or part of one.
  const std::int64_t step = most > g.width ? most - most % g.width : most;
  for (std::int64_t left = g.size, column = 0; left > 0; left -= g.size, *g.room = room) {
    g.size = lesser(lesser(step, left), step < g.width ? g.width - column : step);
    g.across = across && g.size >= 4;
    j.visit(j.self, g, ready);
    column += g.size;
    const std::int64_t layers = column < g.width ? 0 : column / g.width;
    column -= layers * g.width;
    for (source *x = g.arrays, *end = x + count; x < end; ++x)
      x->at.data = advanced(x->at.data, g.size * x->at.row);
    for (source* x = g.arrays; layers > 0 && x < g.arrays + count; ++x)
      x->at.data = advanced(x->at.data, layers * x->gap);
  }
}

/// Whether a panel of short rows is, or would be staged as, what a kernel that `takes_tuples`
/// takes.
inline bool are_dense_tuples(const group& g) {
  const source& x = *g.arrays;
  return g.size >= fewest_tuples && g.count > 1 && g.runs == nullptr && x.gap == 0 &&
         is_dense(x.at, g.size, g.count, x.array->element_size);
}

/// `in_rows` says whether all inputs are contiguous rows of their kernels' types.
GUARDIV_HOST_INLINE void run_panel(const job& j, group& g, int count, bool in_rows,
                                   std::int64_t& most) {
  g.across = stride_order(g.arrays->at.row) < stride_order(g.arrays->at.column)
                 ? g.size >= short_count / 2
                 : g.size >= short_count && g.count < short_count &&
                       !(j.adds_tuples && are_dense_tuples(g));
  const bool ready = in_rows && !g.across && g.count > 0 && g.count <= threshold.chunk;
  const bool is_one_group = g.size <= few_outputs && g.size * g.count <= stage_bytes / 4;
  is_one_group ? j.visit(j.self, g, ready) : run_groups(j, g, count, ready, most);
}

GUARDIV_HOST_INLINE traffic traffic_of(const job& j, std::int64_t elements) {
  if (elements < threshold.far_bytes >> 3) return traffic::cached;
  const std::int64_t written = j.maps && j.outputs > 0 ? elements * j.out().how->stored : 0;
  return traffic_for(greater(elements * j.arrays->how->stored, written), written);
}

/// Whether a program's usual way is one fold, whose kernel `takes_tuples`.
template <class Program>
concept adds_tuples =
    takes_tuples<typename Program::first_pass> || takes_tuples<typename Program::fold_before_map>;

template <class Program>
concept is_one_pass = accumulator<typename Program::first_pass>;

/// Whether it is one fold of a single number for each lane, such as a sum or an extremum.
template <class Program>
concept is_light = (Program::first_pass::fields == 1) ||
                   (any_order<Program> && !uses_positions<Program> && !one_by_one<Program>);

template <class Program>
concept reads_every_other = takes_every_other<typename Program::first_pass>;

/// The `visit` of a program.
template <class Program, bool Masked = false, bool Several = true, bool Ragged = false>
GUARDIV_WHOLE void run_program(const void* self, const group& g, bool ready) {
  // For the device, nvcc would warn of every verb that the program asks of these rows.
#if !defined(__CUDA_ARCH__)
  (*static_cast<const Program*>(self))(rows<Several, Ragged>(g, ready, Masked));
#endif
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
