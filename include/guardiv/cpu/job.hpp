#pragma once

#include <guardiv/cpu/elementwise.hpp>
#include <guardiv/cpu/rows.hpp>

// Plans a call along axes, once, into panels; cuts those into groups; and shares them out.

namespace guardiv::detail::inline GUARDIV_ABI {

/// What a function does to the axes that it is given.
enum class result_axes { dropped, kept, whole };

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
  bool adds_tuples = false;
  /// If not null, a trial comes first, and this throws for the first output that it refused.
  void (*refusal)(const char* function, std::int64_t output) = nullptr;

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
        visit(run) {}

  [[nodiscard]] GUARDIV_HOST_INLINE bool maps() const { return rule == result_axes::whole; }
  [[nodiscard]] GUARDIV_HOST_INLINE bool is_output(int k) const {
    return k >= inputs && k < inputs + outputs;
  }
};

/// How many outputs a group has. To learn what their values take, the program is run on none.
GUARDIV_NOINLINE inline std::int64_t group_size(const job& j, const group& g, bool ready) {
  const source& x = *g.arrays;
  if (!j.is_program) return 1024;
  const std::int64_t row_bytes =
      greater<std::int64_t>(g.count * greater<std::int64_t>(x.how->held, 4), 1);
  std::int64_t most = g.size;
  if (!g.across && (stride_order(x.at.column) < stride_order(x.at.row) || g.size >= short_count)) {
    // What all rows share is staged once, however many there are.
    bool staged = false;
    for (const source* each = g.arrays; !ready && each < g.arrays + g.inputs; ++each)
      staged =
          staged || !(each->repeats() || g.lies_in_place(*each, {0, 0, g.size, g.count}, false));
    const std::int64_t bytes = staged && g.fused == nullptr ? stage_bytes
                               : j.maps()                   ? mapped_group_bytes
                                                            : folded_group_bytes;
    // Rows that no cache holds go together, so that their runs are read in the order of memory.
    if (g.runs == nullptr || row_bytes < folded_group_bytes)
      most = greater<std::int64_t>(bytes / row_bytes, 1);
  } else if (x.gap != 0 && g.width * x.how->held < line_bytes) {
    most = greater(stage_bytes / row_bytes, g.width);
  } else if (g.count < short_count && !(x.is_plain() && x.at.row == x.how->held) &&
             !(j.adds_tuples && are_dense_tuples(g))) {
    most = stage_bytes / row_bytes;
  }
  if (lesser(most, g.size) > few_outputs) {
    scratch room = *g.room;
    group none = g;
    none.size = 0, none.room = &room, none.bytes_per_output = g.count > threshold.chunk ? 16 : 1;
    j.visit(j.self, none, false);
    g.bytes_per_output = none.bytes_per_output;
    most = lesser(
        most,
        greater(lesser(value_bytes / g.bytes_per_output,
                       lesser<std::int64_t>(
                           greater<std::int64_t>(stage_bytes / g.bytes_per_output, 1024), 4096)),
                short_count));
    // Main memory is read fastest in whole pages, or halves of them.
    if (g.across && g.memory != traffic::cached && most < g.size)
      most = std::int64_t{1} << (bit_width(static_cast<unsigned>(most)) - 1);
    // Groups of even size leave none too narrow for the lanes.
    if (most < g.size)
      most = lesser(most, g.size / ((g.size - 1) / (most & -short_count) + 1) + short_count - 1) &
             -short_count;
  }
  return most > 4 && most < g.size ? most & -4 : most;
}

/// Visits the outputs of a panel `most` at a time; or if that is 0, first finds it. It moves the
/// `count` arrays along.
GUARDIV_NOINLINE inline void run_groups(const job& j, group& g, int count, bool ready,
                                        std::int64_t& most) {
  if (most == 0) most = group_size(j, g, ready);
  const scratch room = *g.room;
  // A group is whole layers, or part of one.
  const std::int64_t step = most > g.width ? most - most % g.width : most;
  for (std::int64_t left = g.size, column = 0; left > 0; left -= g.size, *g.room = room) {
    g.size = lesser(lesser(step, left), step < g.width ? g.width - column : step);
    g.across = g.across && g.size >= 4;
    j.visit(j.self, g, ready);
    column += g.size;
    const std::int64_t layers = column < g.width ? 0 : column / g.width;
    column -= layers * g.width;
    for (source* x = g.arrays; x < g.arrays + count; ++x)
      x->at.data = advanced(x->at.data, g.size * x->at.row + layers * x->gap);
  }
}

/// `in_rows` says whether all inputs are contiguous rows of their kernels' types.
GUARDIV_HOST_INLINE void run_panel(const job& j, group& g, int count, bool in_rows,
                                   std::int64_t& most) {
  const plane& at = g.arrays->at;
  g.across = g.size >= short_count &&
             (g.count < short_count || stride_order(at.row) < stride_order(at.column));
  const bool ready = in_rows && !g.across && g.count >= short_count && g.count <= threshold.chunk;
  const bool is_one_group = g.size <= few_outputs && g.size * g.count <= stage_bytes / 4;
  is_one_group ? j.visit(j.self, g, ready) : run_groups(j, g, count, ready, most);
}

GUARDIV_HOST_INLINE traffic traffic_of(const job& j, std::int64_t elements) {
  if (elements < threshold.far_bytes >> 3) return traffic::cached;
  const std::int64_t written = j.maps() && j.outputs > 0 ? elements * j.out().how->stored : 0;
  return traffic_for(greater(elements * j.arrays->how->stored, written), written);
}

/// Runs a job whose outputs have all axes and overlap nothing. The innermost loop over outputs is a
/// panel.
inline void run_loops(const job& j, scratch room) {
  const dims& shape = j.arrays->array->shape;
  static constexpr storage as_numbers{nullptr, nullptr, 1, 1};
  strided numbers;
  if (j.refusal != nullptr) numbers = row_major(j.function, reduced_shape(shape, j.axes, true), 1);
  const int count = j.all_arrays + (j.refusal != nullptr ? 1 : 0);
  j.arrays[j.all_arrays] = source_of(numbers, as_numbers);
  auto* const all = room.take<const strided*>(count);
  for (int k = 0; k < count; ++k) all[k] = j.arrays[k].array;
  const int each = count * loop_nest::room_for(shape.size());
  auto* const table = room.take<std::int64_t>(2 * each);
  loop_nest kept(shape, all, count, table, ~j.axes);
  const loop_nest reduced(shape, all, count, table + each, j.axes, false);
  const std::int64_t elements = reduced.steps(), outputs = kept.steps();
  if (outputs == 0) return;
  // Short tuples of many elements stay together. Otherwise a few outputs take longer to set up than
  // to reduce.
  const bool are_tuples = stride_order(*kept.strides(0)) < stride_order(*reduced.strides(0));
  if (kept.extent(0) < short_count &&
      !(are_tuples && (elements >= 256 ||
                       (j.is_program && kept.extent(0) >= 4 && kept.extent(1) >= short_count))))
    kept.bring_longest_to(0);
  const std::int64_t width = kept.extent(0);

  const bool along = stride_order(*reduced.strides(0)) < stride_order(*kept.strides(0));
  // Threads share the outputs if each gets a few rows or a few lines of columns, and else the
  // chunks of each pass.
  const std::int64_t unit = width < 32 && !along ? width : 1;
  // The rows of small panels are the layers of one, so that they share its cost.
  const std::int64_t layers =
      j.is_program && width <= 1024 && width * elements <= stage_bytes ? kept.extent(1) : 1;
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
          if (layers > 1) g.width = width;
          g.runs = reduced.depth() > 1 && elements > 0 ? &reduced : nullptr;
          g.threads = pieces == 1 ? j.threads : &this_thread;
          g.refused = trial ? &least : nullptr, g.numbers = arrays + j.all_arrays;
          bool in_rows = g.runs == nullptr;
          for (int k = 0; k < j.inputs; ++k)
            in_rows = in_rows && arrays[k].is_plain() &&
                      arrays[k].at.column == arrays[k].how->held && arrays[k].gap == 0;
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
            run_panel(j, g, count, in_rows, most);
          }
          if (memory == traffic::stream) finish_streaming();
        });
    if (least != limits<std::int64_t>::max()) j.refusal(j.function, least);
    if (!trial) return;
  }
}

/// Checks the outputs from `k` on, and runs the job as if its inputs were read first: an output
/// that could change one is made on the heap.
GUARDIV_NOINLINE inline void run_checked(const job& j, scratch room, int k) {
  const dims& shape = j.arrays->array->shape;
  if (k == j.outputs) return run_loops(j, room);
  source& out = j.arrays[j.inputs + k];
  const strided& given = *out.array;
  const bool whole = k == 0 && j.maps();
  const bool kept =
      whole || (k == 0 && j.rule == result_axes::kept) || given.shape.size() == shape.size();
  check_output(j.function, given, reduced_shape(shape, whole ? 0 : j.axes, kept));
  strided fitted({}, given.data, given.element_size);
  for (int i = 0, own = 0; i < shape.size(); ++i) {
    const bool is_given = kept || !contains(j.axes, i);
    fitted.shape.push_back(is_given ? given.shape[own] : 1);
    fitted.strides.push_back(is_given ? given.strides[own++] : 0);
  }
  if (k == 0 && j.outputs == 2 && may_overlap(fitted, *j.arrays[j.inputs + 1].array))
    fail<shape_error>(j.function, "the two outputs overlap each other");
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
  out.array = &fitted;
  if (!endangered) return run_checked(j, room, k + 1);
  const heap_array elsewhere(fitted.shape, fitted.element_size);
  out.array = &elsewhere;
  run_checked(j, room, k + 1);
  copy_array(out.how->copy(), fitted, elsewhere);
}

/// Checks and plans a job.
GUARDIV_NOINLINE inline void run_job(const job& j) {
  for (int k = 1; k < j.inputs; ++k)
    require_broadcast(j.function, j.arrays[k].array->shape, j.arrays->array->shape);
  with_scratch(j.all_arrays - j.inputs - j.outputs, [&](scratch room) { run_checked(j, room, 0); });
}

/// Runs a job whose arrays are placed already.
GUARDIV_NOINLINE inline void run_one_panel(job& j, bool in_rows) {
  alignas(64) std::byte memory[scratch_bytes];
  scratch_link heap;
  scratch room(memory, scratch_bytes, heap);
  std::int64_t most = 0;
  j.room = &room, j.memory = traffic_of(j, j.size * j.count);
  run_panel(j, j, j.all_arrays, in_rows, most);
  if (j.memory == traffic::stream) finish_streaming();
}

/// How many elements `x` has, if it is contiguous and its `rank` extents are those at `shape`, or 1
/// on the axes `ones`. Else 0.
GUARDIV_HOST_INLINE std::int64_t dense_count(const strided& x, const std::int64_t* shape, int rank,
                                             axis_set ones = 0) {
  std::int64_t count = 1;
  GUARDIV_NO_UNROLL
  for (int i = rank - 1; i >= 0; count *= x.shape[i--]) {
    if (contains(ones, i) ? x.shape[i] != 1 : x.shape[i] != shape[i] || x.strides[i] != count)
      return 0;
  }
  return count;
}

/// Sees in a few instructions whether contiguous arrays that lie apart are one panel, whose axes
/// are the last ones or the first, and runs it if so. Whatever else may be wrong is left to
/// `run_job`.
template <int Inputs, int Outputs, int Count>
GUARDIV_HOST_INLINE bool try_one_panel(job& j, source* arrays, axis_set axes, result_axes rule) {
  const std::int64_t* const shape = arrays->array->shape.begin();
  const int rank = arrays->array->shape.size();
  const bool along = axes + (axes & (0 - axes)) == axis_set{1} << rank;
  if (!along && (axes == 0 || (axes & (axes + 1)) != 0)) return false;
  const int split = __builtin_ctz(along ? axes : ~axes);
  std::int64_t total = 1, inner = 1, outer = 1;
  GUARDIV_NO_UNROLL
  for (std::int64_t i = rank - 1; i >= 0; total *= shape[i--]) {
    if (arrays->array->strides[i] != total) return false;
    inner = i + 1 == split ? total : inner;
    outer *= i < split ? shape[i] : 1;
  }
  if (split == 0) inner = total;
  std::int64_t bytes[Count];
  bool found = total > 0, in_rows = along;
  for_each_index<Count>([&](int k) GUARDIV_ALWAYS {
    const strided& x = *arrays[k].array;
    const std::int64_t size = arrays[k].made != nullptr || arrays[k].how->stored == 0
                                  ? x.element_size
                                  : arrays[k].how->stored;
    const int own = x.shape.size();
    const bool is_output = k >= Inputs && k < Inputs + Outputs;
    std::int64_t n = 0;
    if (is_output && !(k == Inputs && rule == result_axes::whole)) {
      const bool drops =
          own == (along ? split : rank - split) && !(k == Inputs && rule == result_axes::kept);
      if (drops || own == rank)
        n = dense_count(x, drops && !along ? shape + split : shape, own, drops ? 0 : axes);
      found = found && n > 0;
      arrays[k].at.row = size;
    } else {
      n = k == 0                                      ? total
          : own == rank || (!is_output && own < rank) ? dense_count(x, shape + rank - own, own)
                                                      : 0;
      found = found && (n == total || (!is_output && n == inner));
      const std::int64_t pitch = n == total ? inner * size : 0;
      arrays[k].at.row = along ? pitch : size, arrays[k].at.column = along ? size : pitch;
    }
    bytes[k] = n * size;
    in_rows = in_rows && (k >= Inputs || arrays[k].is_plain());
  });
  for_each_index<Outputs * Count>([&](int pair) GUARDIV_ALWAYS {
    const int out = Inputs + pair / Count, k = pair % Count;
    const auto gap = reinterpret_cast<std::intptr_t>(arrays[k].at.data) -
                     reinterpret_cast<std::intptr_t>(arrays[out].at.data);
    const bool in_place =
        out == Inputs && rule == result_axes::whole && (k < Inputs || k >= Inputs + Outputs) &&
        gap == 0 && bytes[k] == bytes[out] && arrays[k].how->stored == arrays[out].how->stored;
    found = found && (k == out || arrays[k].made != nullptr || gap >= bytes[out] ||
                      -gap >= bytes[k] || in_place);
  });
  j.size = along ? outer : inner, j.count = along ? inner : outer;
  if (found) run_one_panel(j, in_rows);
  return found;
}

/// Whether a program's usual way is one pass, which needs no tuples turned.
template <class Program>
concept adds_tuples = takes_tuples<typename Program::sum>;

/// The `visit` of a program.
template <class Program>
GUARDIV_WHOLE void run_program(const void* self, const group& g, bool ready) {
  (*static_cast<const Program*>(self))(rows(g, ready, adds_tuples<Program>));
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
