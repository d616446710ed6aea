#pragma once

#include <guardiv/filter/weights.hpp>
#include <guardiv/plan/loop_nest.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// How a filter's output is cut into bands, whose inputs stay in the cache between passes. The cuts
/// change no bits.
struct band_plan {
  /// Elements that two or three buffers can each hold in the second cache.
  static constexpr std::int64_t band_size = 1 << 16;
  /// How many rows are transposed together, to fill the lanes of a pass along them.
  static constexpr std::int64_t group = 32;

  /// `weights` has an entry for each axis, or null.
  band_plan(const layout& input, const layout& output, const axis_weights* const* weights) {
    const dims outward = axes_outward(input, input.shape.size());
    for (int i = outward.size() - 1; i >= 0; --i) {
      order.push_back(outward[i]);
      in.shape.push_back(input.shape[outward[i]]);
      in.strides.push_back(input.strides[outward[i]]);
      out.shape.push_back(output.shape[outward[i]]);
      out.strides.push_back(output.strides[outward[i]]);
    }
    heights = out.shape;
    // Axes are cut from the outermost in, until the rest fits. `depth` is how many inputs a band
    // has along those that are cut.
    std::int64_t depth = 1;
    for (int axis = 0; axis < order.size(); ++axis) {
      const axis_weights* w = weights[order[axis]];
      std::int64_t slice = depth;
      for (int i = axis + 1; i < order.size(); ++i) slice *= greater(in.shape[i], out.shape[i]);
      const bool large = slice > band_size / 4;
      const bool last = axis + 1 == order.size();
      if (w == nullptr && !last && (large || in.shape[axis] == 1)) {
        heights[axis] = 1;
        first_axis += first_axis == axis ? 1 : 0;
        continue;
      }
      const std::int64_t taps = w == nullptr ? 1 : greater<std::int64_t>(w->widest, 1);
      const std::int64_t shrink = greater<std::int64_t>(in.shape[axis] / out.shape[axis], 1);
      // The inputs that two bands share go through the earlier passes twice, so after the first
      // pass a band is at least as long as a window.
      // Each band copies what it needs of a border, which a long one makes worth sharing.
      const bool long_border = w != nullptr && w->has_border() && 2 * taps > in.shape[axis];
      const std::int64_t least = axis > first_axis       ? greater(group, taps / shrink)
                                 : large && !long_border ? 1
                                                         : group;
      std::int64_t height = greater(band_size / slice / (w == nullptr ? 1 : shrink), least);
      if (height > group) height -= height % group;
      heights[axis] = lesser(height, out.shape[axis]);
      elements = lesser(slice * heights[axis], 8 * band_size);
      if (slice / depth <= band_size) break;
      depth *= lesser(in.shape[axis], (heights[axis] - 1) * shrink + taps);
    }
    for (int axis = 0; axis < order.size(); ++axis) bands *= bands_along(axis);
  }

  [[nodiscard]] std::int64_t bands_along(int axis) const {
    return (out.shape[axis] - 1) / heights[axis] + 1;
  }

  /// The caller's axes in the order of the input's memory, which all else here is in.
  dims order;
  layout in;
  layout out;
  /// How many outputs a band has along each axis.
  dims heights;
  /// Before this axis a band has one position, and nothing is weighed.
  int first_axis = 0;
  std::int64_t bands = 1;
  /// About what a band holds between two passes.
  std::int64_t elements = 0;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
