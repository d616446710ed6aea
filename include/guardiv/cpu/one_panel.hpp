#pragma once

#include <guardiv/cpu/job.hpp>

// Evenly spaced rows, beside arrays that are contiguous, are one panel, which needs no planner.

namespace guardiv::detail::inline GUARDIV_ABI {

GUARDIV_NOINLINE inline void run_large_panel(job& j, bool in_rows) {
  std::int64_t most = 0;
  j.memory = traffic_of(j, j.size * j.count);
  run_panel(j, j, j.all_arrays, in_rows, most);
  if (j.memory == traffic::stream) finish_streaming();
}

/// Runs a job whose arrays are placed already. A few short rows are one group, with no more to
/// decide.
GUARDIV_ENGINE_ENTRY void run_one_panel(job& j, bool in_rows) {
  alignas(64) std::byte memory[scratch_bytes];
  scratch_link heap;
  scratch room(memory, scratch_bytes, heap);
  j.room = &room;
  if (j.size < short_count / 2 && j.size * j.count <= stage_bytes / 4 && j.count <= threshold.chunk)
    return j.visit(j.self, j, in_rows);
  run_large_panel(j, in_rows);
}

/// The first array of a job as a matrix, whose columns are its axes from `split` on.
struct as_matrix {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  /// The elements from one row to the next, and from one column.
  std::int64_t pitch = 0;
  std::int64_t step = 1;

  /// Says whether both are evenly spaced and rise, as in a crop or a column-major matrix.
  GUARDIV_HOST_INLINE bool find(const layout& x, int split) {
    std::int64_t i = x.shape.size() - 1, next = 1;
    const auto add_axes = [&](int first, std::int64_t& count, std::int64_t& stride) GUARDIV_ALWAYS {
      stride = next;
      GUARDIV_NO_UNROLL
      for (; i >= first; next *= x.shape[i], count *= x.shape[i--]) {
        if (__builtin_expect(x.strides[i] == next || x.shape[i] == 1, 1)) continue;
        if (count != 1 || x.strides[i] <= 0) return false;
        stride = next = x.strides[i];
      }
      return true;
    };
    return add_axes(split, columns, step) && add_axes(0, rows, pitch);
  }
};

/// Sees in a few instructions whether arrays that lie apart are one panel, whose axes are the last
/// ones or the first, and runs it if so. Whatever else may be wrong is left to `run_job`.
template <int Inputs, int Outputs, int Count>
GUARDIV_HOST_INLINE bool try_one_panel(job& j, source* arrays, axis_set axes, result_axes rule) {
  const std::int64_t* const shape = arrays->array->shape.begin();
  const int rank = arrays->array->shape.size();
  const bool along = axes + (axes & (0 - axes)) == axis_set{1} << rank;
  if (!along && (axes == 0 || (axes & (axes + 1)) != 0)) return false;
  const int split = __builtin_ctz(along ? axes : ~axes);
  as_matrix first;
  if (!first.find(*arrays->array, split)) return false;
  const std::int64_t inner = first.columns, total = first.rows * inner;
  std::int64_t bytes[Count];
  bool found = total > 0, in_rows = true;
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
      std::int64_t pitch = n == total ? inner * size : 0, step = size;
      if (k == 0) {
        pitch = first.pitch * size, step = first.step * size;
        n = (first.rows - 1) * first.pitch + (inner - 1) * first.step + 1;
      } else if (__builtin_expect(n != total && (is_output || n != inner), 0)) {
        // An input may also repeat along the last axes, as a mask of tokens does.
        n = !is_output && own == rank ? dense_count(x, shape, rank, ~axis_set{0} << split) : 0;
        found = found && n > 0, pitch = size, step = 0;
      }
      arrays[k].at.row = along ? pitch : step, arrays[k].at.column = along ? step : pitch;
    }
    bytes[k] = n * size;
    in_rows = in_rows && (k >= Inputs || (arrays[k].is_plain() && arrays[k].at.column == size));
  });
  for_each_index<Outputs * Count>([&](int pair) GUARDIV_ALWAYS {
    const int out = Inputs + pair / Count, k = pair % Count;
    const auto gap = reinterpret_cast<std::intptr_t>(arrays[k].at.data) -
                     reinterpret_cast<std::intptr_t>(arrays[out].at.data);
    // Equal strides and spans imply elements of one size.
    const bool in_place = out == Inputs && rule == result_axes::whole &&
                          (k < Inputs || k >= Inputs + Outputs) && gap == 0 &&
                          arrays[k].at.row == arrays[out].at.row &&
                          arrays[k].at.column == arrays[out].at.column && bytes[k] == bytes[out];
    found = found && (k == out || arrays[k].made != nullptr || gap >= bytes[out] ||
                      -gap >= bytes[k] || in_place);
  });
  j.size = along ? first.rows : inner, j.count = along ? inner : first.rows;
  if (found) run_one_panel(j, in_rows);
  return found;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
