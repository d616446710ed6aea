#pragma once

#include <guardiv/cpu/panel.hpp>

// What the walks of a fold share. Nothing here depends on types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The size of a state, in memory that has a row for each field.
struct state_size {
  std::int64_t field;
  int fields;

  /// Room for `count` states.
  GUARDIV_HOST_INLINE plane take(scratch& room, std::int64_t count) const {
    const std::int64_t row = (count * field + 63) & -64;
    return {room.take(fields * row), row, field};
  }
};

struct pass;

/// An accumulator with its types erased. `fold_elsewhere` must set every field.
struct fold_kernels {
  kernel along;
  /// It and its walk are null in a call with one output, which then compiles neither.
  kernel across;
  std::int64_t (*walk_across)(const pass& p, std::int64_t begin, std::int64_t end, scratch room);
  /// If it has a mask, the same across without that. If there is a kernel to copy a count with, it
  /// leaves out the second field, which is the count.
  kernel across_unmasked;
  kernel copy_count;
  /// The first takes the states of blocks into totals, and the second other totals. They are one if
  /// a state is its own total.
  kernel absorb;
  kernel merge;
  const void* parameters;
  state_size block_state;
  state_size total;
  /// The lanes of a line, and the elements of a block.
  int lanes;
  int block;
  bool ordered;
  bool takes_every_other;
  bool uses_positions;
};

/// One pass of an accumulator over some elements of each output of a group.
struct pass {
  /// A multiple of every block that has an order.
  static constexpr std::int64_t unit = block_tree::most_elements;

  const fold_kernels& kernels;
  const group& g;
  const source* inputs;
  int count;
  plane totals;
  /// Whether the totals hold nothing yet.
  bool fresh = true;

  /// The least that is taken in at once, where the order matters.
  [[nodiscard]] std::int64_t block() const { return lesser<std::int64_t>(kernels.block, unit); }

  /// Whether the kernel along rows can read each run of every input where it is.
  [[nodiscard]] bool lies_along() const {
    int k = 0;
    while (k < count && (inputs[k].how->per_row || inputs[k].lies_along())) ++k;
    return k == count;
  }

  /// Has `work` take `blocks` states, which are `pitch` bytes apart, into each of `outputs` totals
  /// from `first` on.
  void absorb(kernel work, std::int64_t first, std::int64_t outputs, const plane& states,
              std::int64_t blocks = 1, std::int64_t pitch = 0) const {
    const plane to = totals.from(0, first), from[] = {states, {nullptr, pitch, 0}};
    work({blocks, outputs, &to, from, kernels.parameters, traffic::cached, 0, fresh});
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
