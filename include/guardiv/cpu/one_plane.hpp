#pragma once

#include <guardiv/cpu/source.hpp>
#include <guardiv/cpu/workers.hpp>

// Evenly spaced rows are one plane of a map, which needs no planner.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The arrays of a map that is in its kernel's types: the output, and then the inputs.
struct map_arrays {
  static constexpr int most = 8;

  const strided* const* all;
  int count;
  /// Bit k says whether array k is `per_row`.
  unsigned per_row;
  /// Whether the shape of the output has to be just what the inputs broadcast to.
  bool checks_shape;
};

/// Whether some axes of an array are together evenly spaced.
GUARDIV_NOINLINE inline bool are_evenly_spaced(const strided& x, axis_set axes) {
  for (int outer = __builtin_ctz(axes); (axes &= axes - 1) != 0; outer = __builtin_ctz(axes)) {
    const int inner = __builtin_ctz(axes);
    if (x.strides[outer] != x.strides[inner] * x.shape[inner]) return false;
  }
  return true;
}

/// Sees in a few instructions whether all arrays are evenly spaced rows that broadcast to the
/// output, and runs the map if so. An input must be the output or lie apart from it. Whatever else
/// may be wrong is left to the caller.
GUARDIV_ENGINE_ENTRY bool try_one_plane(const recipe& map, const map_arrays& arrays,
                                        const workers& threads) {
  const strided& out = **arrays.all;
  const int rank = out.shape.size();
  // Of the axes that are not of extent 1, the last has the columns and the others the rows.
  axis_set row_axes = 0, column_axis = 0;
  std::int64_t rows = 1, columns = 1;
  GUARDIV_NO_UNROLL
  for (int i = 0; i < rank; ++i) {
    if (out.shape[i] == 1) continue;
    row_axes |= column_axis, column_axis = axis_set{1} << i;
    rows *= columns, columns = out.shape[i];
  }
  const std::int64_t size = out.element_size, bytes = rows * columns * size;
  if (bytes <= size ||
      bytes > (threads.is_one() ? threshold.unplanned_bytes : threshold.shared_bytes / 16))
    return false;
  const int last = __builtin_ctz(column_axis), before = 31 - __builtin_clz(row_axes | 1);
  const bool has_layers = has_several(row_axes);
  const std::int64_t pitch = rows == 1 ? 0 : out.strides[before] * size;
  if (out.strides[last] != 1 || (rows > 1 && pitch < columns * size) ||
      (has_layers && !are_evenly_spaced(out, row_axes)))
    return false;
  const std::int64_t written = (rows - 1) * pitch + columns * size;

  plane planes[map_arrays::most];
  planes[0] = {out.data, apart(pitch), size};
  // The axes that some input has, and as bit `rank`, whether one has all.
  axis_set spanned = 0;
  // The inputs that have one number for each row.
  unsigned repeated = 0;
  std::int64_t gaps = pitch - columns * size;
  GUARDIV_NO_UNROLL
  for (int k = 1; k < arrays.count; ++k) {
    const strided& x = *arrays.all[k];
    const std::int64_t missing = rank - x.shape.size();
    if (missing < 0) return false;
    axis_set own = 0;
    GUARDIV_NO_UNROLL
    for (std::int64_t i = rank - 1; i >= missing; --i) {
      const std::int64_t extent = x.shape[i - missing];
      if (extent == 1) continue;
      if (extent != out.shape[i]) return false;
      own |= axis_set{1} << i;
    }
    spanned |= own | (missing == 0 ? axis_set{1} << rank : 0);
    std::int64_t row = 0, column = x.element_size, length = columns * column;
    if ((own & row_axes) != 0) {
      row = x.strides[before - missing] * column;
      if (row < 0 || (has_layers &&
                      ((own & row_axes) != row_axes || !are_evenly_spaced(x, row_axes >> missing))))
        return false;
    }
    const std::int64_t step = (own & column_axis) != 0 ? x.strides[last - missing] : 0;
    gaps |= row - step * length;
    if (step != 1) {
      if (step != 0) return false;
      repeated |= 1U << k, length = column, column = 0;
    }
    const auto gap =
        reinterpret_cast<std::intptr_t>(x.data) - reinterpret_cast<std::intptr_t>(out.data);
    if (gap < written && -gap < (rows - 1) * row + length &&
        (gap != 0 || row != pitch || column != size))
      return false;
    planes[k] = {x.data, apart(row), column};
  }
  const bool flat = gaps == 0 || rows == 1;
  const kernel loop = repeated != 0 ? map.by_rows : map.general;
  // Many short rows are worth a plan.
  if ((repeated != 0 && repeated != arrays.per_row) || loop == nullptr ||
      (!flat && columns < 64 && rows > 2 * columns))
    return false;
  if (arrays.checks_shape && (~spanned & (row_axes | column_axis | axis_set{1} << rank)) != 0)
    return false;
  loop({flat ? 1 : rows, flat ? rows * columns : columns, planes, planes + 1, map.parameters});
  return true;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
