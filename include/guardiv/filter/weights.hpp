#pragma once

#include <guardiv/array/buffer.hpp>
#include <guardiv/core/error.hpp>
#include <guardiv/policy/filter.hpp>
#include <guardiv/scalar/lane.hpp>

// What a `weight_table` holds: for each output of one axis, a window of inputs and their weights.

namespace guardiv::detail {

/// `length` outputs from `output` on. The first weighs `count` inputs from `input` on, by the
/// weights from `offset` on, and each next one does the same one input further.
struct window {
  std::int64_t output;
  std::int64_t length;
  std::int64_t input;
  std::int64_t count;
  std::int64_t offset;
  /// What the weighted sum is divided by. It lets the windows at an edge share their weights.
  double divisor;
};

struct axis_weights {
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  sequence<window> windows;
  /// The same weights in each compute type.
  sequence<double> doubles;
  sequence<float> floats;
  /// The most inputs that a window has.
  std::int64_t widest = 0;
  bool normalized = true;
  /// With a border, windows reach past the inputs, to what that puts there.
  border_policy border{border_kind::none};
  /// Whether some window has weights of both signs, or they are all negative.
  bool has_negatives = false;
  /// Whether some weight is 0 as a float, or would be flushed to that.
  bool has_zeros = false;
  /// How far a sum of weights may be from 0, as a share of their magnitudes, and be only their
  /// rounding; or 0 if no window's sum was.
  double cancelled_within = 0;

  // Spelled out only to be force-inlined.
  GUARDIV_HOST_INLINE axis_weights() = default;
  GUARDIV_HOST_INLINE axis_weights(const axis_weights&) = default;
  GUARDIV_HOST_INLINE axis_weights(axis_weights&&) = default;
  GUARDIV_HOST_INLINE axis_weights& operator=(const axis_weights&) = default;
  GUARDIV_HOST_INLINE axis_weights& operator=(axis_weights&&) = default;
  GUARDIV_HOST_INLINE ~axis_weights() = default;

  GUARDIV_HOST_INLINE void add_weight(double weight) {
    doubles.push_back(weight);
    floats.push_back(static_cast<float>(weight));
    has_negatives = has_negatives || weight < 0;
    has_zeros = has_zeros || absolute(weight) < 0x1p-125;
  }

  GUARDIV_HOST_INLINE void add_window(const window& w) {
    windows.push_back(w);
    widest = greater(widest, w.count);
  }

  [[nodiscard]] GUARDIV_TAGGED const window* window_of(std::int64_t output) const {
    const window* found = windows.data();
    for (std::int64_t n = windows.size(); n > 1; n -= n / 2) {
      if (found[n / 2].output <= output) found += n / 2;
    }
    return found;
  }

  [[nodiscard]] GUARDIV_HOST_INLINE bool has_border() const {
    return border.which != border_kind::none;
  }

  /// Whether the outputs that have weights of their own, as those at the edges do, would take
  /// longer one by one than transposing does. Each has `numbers` numbers, and takes about as long
  /// as transposing 64 of them does, and 2 more for each weight.
  [[nodiscard]] GUARDIV_HOST_INLINE bool varies(std::int64_t numbers) const {
    return greater<std::int64_t>((64 + 2 * widest) / numbers, 4) * windows.size() > outputs;
  }

  /// The same with the magnitude of each weight.
  [[nodiscard]] GUARDIV_TAGGED axis_weights magnitudes() const {
    axis_weights result = *this;
    for (std::int64_t k = 0; k < doubles.size(); ++k) {
      result.doubles[k] = absolute(doubles[k]);
      result.floats[k] = absolute(floats[k]);
    }
    for (std::int64_t k = 0; k < windows.size(); ++k)
      result.windows[k].divisor = absolute(windows[k].divisor);
    return result;
  }
};

}  // namespace guardiv::detail
