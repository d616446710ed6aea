#pragma once

#include <guardiv/cpu/source.hpp>
#include <guardiv/filter/weights.hpp>

// A filter with its types erased.

namespace guardiv::detail::inline GUARDIV_ABI {

struct separable_job {
  /// They are read and written as the compute type.
  source in;
  source out;
  /// For each axis, or null.
  const axis_weights* weights[max_axes] = {};
  /// Kernels on the compute type.
  kernel weigh;
  const storage* own;
  kernel pass_on;
  /// Weighs the input's own type.
  kernel weigh_input;
  /// For a filter that skips NaN: the input as each `reading`, and the division that fills
  /// the holes, if there is one.
  const storage* readings[3] = {};
  kernel divide = nullptr;
  const void* divide_parameters = nullptr;
};

/// What a filter that fills holes needs besides, if some of its weights are negative.
struct signed_weights {
  explicit signed_weights(const separable_job& job) {
    const double roundoff = job.in.how->held == 4 ? 0x1p-24 : 0x1p-53;
    for (int axis = 0; job.divide != nullptr && axis < max_axes; ++axis)
      needed = needed || (job.weights[axis] != nullptr && job.weights[axis]->has_negatives);
    for (int axis = 0; needed && axis < max_axes; ++axis) {
      if (job.weights[axis] == nullptr) continue;
      magnitudes[axis] = &(copies[axis] = job.weights[axis]->magnitudes());
      if (copies[axis].cancelled_within > 0) noise += copies[axis].cancelled_within + 16 * roundoff;
    }
  }

  bool needed = false;
  axis_weights copies[max_axes];
  const axis_weights* magnitudes[max_axes] = {};
  double noise = 0;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
