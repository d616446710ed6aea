#pragma once

#include <guardiv/engine/outputs.hpp>
#include <guardiv/kernel/across.hpp>
#include <guardiv/kernel/along.hpp>

// One pass of an accumulator over the elements of some neighbouring outputs, in the order of
// plan/order.hpp. Nothing here depends on their types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The size of a state, in memory that has a row for each field.
struct state_size {
  std::int64_t field;
  int fields;

  [[nodiscard]] std::int64_t bytes() const { return field * fields; }

  /// Room for `count` states.
  plane take(scratch& room, std::int64_t count) const {
    const std::int64_t row = (count * field + 63) & -64;
    return {room.take(fields * row), row, field};
  }
};

/// An accumulator with its types erased.
struct pass_kernels {
  kernel along;
  kernel across;
  /// Takes the states of blocks into totals. It may be null if there is one block, and its state is
  /// all that is wanted.
  kernel absorb;
  kernel merge;
  state_size block_state;
  state_size total;
  /// The size of a lane, how many a line has, and the elements of a block.
  std::int64_t lane;
  int lanes;
  int block;
  bool ordered;
  bool uses_positions;
};

/// What the three ways of walking share: the arguments, and the totals of one chunk.
struct pass {
  const pass_kernels& kernels;
  const void* parameters;
  /// A feed for each input, and the number of its site.
  const feed* feeds;
  const int* sites;
  int inputs;
  /// One lane for each output, or null.
  std::byte* centres;
  plane totals;
  /// Whether the totals hold nothing yet.
  bool fresh = true;

  [[nodiscard]] const site& site_of(const outputs& o, int k) const { return o.sites[sites[k]]; }

  [[nodiscard]] bool is_direct(int k) const {
    return feeds[k].convert == nullptr && feeds[k].array->made == nullptr;
  }

  [[nodiscard]] std::int64_t staging_bytes() const {
    std::int64_t bytes = 0;
    for (int k = 0; k < inputs; ++k) bytes += outputs::staging_bytes(feeds[k]);
    return bytes;
  }

  /// The outputs in a register across them.
  [[nodiscard]] std::int64_t register_lanes() const {
    return kernels.lanes == 1 ? 1 : kernels.lanes * register_bytes() / line_bytes;
  }

  [[nodiscard]] plane centres_from(std::int64_t output, std::int64_t row) const {
    return {centres == nullptr ? nullptr : centres + output * kernels.lane, row * kernels.lane,
            kernels.lane};
  }

  [[nodiscard]] numbering positions_from(const outputs& o, std::int64_t element) const {
    if (!kernels.uses_positions) return {};
    const site& at = o.other(reduction_loops::positions);
    return {o.offset(at, element), at.element, at.element};
  }

  /// Takes `blocks` states for each of `count` outputs from `first` on into their totals. The
  /// states of an output are `pitch` bytes apart.
  void absorb(std::int64_t first, std::int64_t count, const plane& states, std::int64_t blocks,
              std::int64_t pitch, kernel work) const {
    const plane to = totals.from(0, first);
    const plane from[] = {states, {nullptr, pitch, 0}};
    work({blocks, count, &to, from, parameters, traffic::cached, fresh});
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
