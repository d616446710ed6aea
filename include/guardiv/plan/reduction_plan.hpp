#pragma once

#include <guardiv/plan/loop_nest.hpp>

// The order of a reduction's operations. It follows from shapes and strides alone, which is what
// makes the bits the same on every instruction set and for every number of threads.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The arrays of one reduction, which all broadcast to the shape of the values. The last two have
/// no memory: in place of addresses they give each element's position among those of its output,
/// and each output's number. They are null unless a reduction asks.
struct reduction_arrays {
  /// The values, and then any further inputs.
  const strided* const* inputs;
  int input_count;
  const strided* out;
  const strided* positions;
  const strided* numbers;

  [[nodiscard]] const strided& values() const { return *inputs[0]; }
};

class reduction_plan {
 public:
  enum class direction {
    /// The lanes take turns along the innermost reduced axis.
    along,
    /// Each lane has an output of its own.
    across,
    /// As `across`, with several short rows that follow each other taken as one.
    folded
  };

  /// `all` lists the arrays in a row. Only small states `may_fold`.
  reduction_plan(const reduction_arrays& arrays, const strided* const* all, axis_set axes,
                 bool may_fold)
      : kept(arrays.values().shape, all, arrays.input_count + 3, ~axes),
        reduced(arrays.values().shape, all, arrays.input_count + 3, axes),
        count(reduced.steps()),
        large_(count * kept.steps() * arrays.values().element_size >= 8 << 20) {
    if (reduced.extent(0) < short_axis && kept.extent(0) < short_axis) {
      (count >= 4 * short_axis ? reduced : kept).bring_longest_to(0);
    }
    const std::int64_t rows = reduced.extent(0);
    const std::int64_t columns = kept.extent(0);
    bool dense = columns < 4 * short_axis && rows >= short_axis && may_fold;
    for (int k = 0; dense && k < arrays.input_count; ++k) {
      const strided& x = *arrays.inputs[k];
      dense =
          kept.stride(x, 0) == x.element_size && reduced.stride(x, 0) == columns * x.element_size;
    }
    const bool nearer = stride_order(reduced.stride(arrays.values(), 0)) <
                        stride_order(kept.stride(arrays.values(), 0));
    if (dense) {
      way = direction::folded;
    } else if (columns == 1 || (rows >= short_axis && (nearer || columns < 8))) {
      way = direction::along;
    }
    // A chunk is long enough that merging it costs nothing, and there are few enough to keep them
    // all.
    const std::int64_t least = way == direction::across ? 1 << 9 : least_chunk;
    chunk = least;
    if (count > max_chunks * least) chunk *= (count - 1) / (max_chunks * least) + 1;
  }

  /// Whether a block across these rows has an accumulator's whole depth, and not one tree of eight.
  /// More rows at once, if they are far apart or the array is large, are more than caches follow.
  [[nodiscard]] bool deep_blocks(std::int64_t rows, std::int64_t stride) const {
    return rows < short_axis || (!large_ && unsigned_abs(stride) <= 1024);
  }

  /// How many rows of `columns` a folded pass takes as one: enough to fill whole registers, if the
  /// rows and 16 KB of states allow.
  static std::int64_t ways(std::int64_t rows, std::int64_t columns, std::int64_t state_size) {
    const std::int64_t most = (16 << 10) / state_size / 32 * 32;
    std::int64_t n = 1;
    while (n * columns % 32 != 0 && 2 * n * columns <= most && 16 * n <= rows) n *= 2;
    return n;
  }

  /// An axis below this length does not fill the lanes.
  static constexpr std::int64_t short_axis = 16;
  static constexpr std::int64_t least_chunk = 1 << 15;
  static constexpr std::int64_t max_chunks = 256;
  /// A row that is staged is cut into pieces of this size. They are long, since each ends in a
  /// fold.
  static constexpr std::int64_t staged_row_bytes = 2048;

  loop_nest kept;
  loop_nest reduced;
  /// The number of elements of each output.
  std::int64_t count;
  direction way = direction::across;
  /// The reduced steps are cut into chunks of this length. Each starts from the identity, and they
  /// are merged in order.
  std::int64_t chunk;

 private:
  bool large_;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
