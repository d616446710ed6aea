#pragma once

#include <guardiv/kernel/tile.hpp>
#include <guardiv/plan/order.hpp>
#include <guardiv/simd/processor.hpp>

// Sizes that suit the caches and the stack.

namespace guardiv::detail::inline GUARDIV_ABI {

/// A call's working memory. With the frames around it, it fits a thread that has 64 KB of stack.
inline constexpr std::int64_t scratch_bytes = 36 << 10;

/// Longer formulas take that much of the caller's stack themselves, so their calls work on the
/// heap.
inline constexpr int most_arrays_beside_scratch = 6;

/// What a map stages of one operand at a time. Four such blocks fit the first cache.
inline constexpr std::int64_t stage_bytes = 8 << 10;

/// The states of one group of outputs. Its passes have the rest.
inline std::int64_t group_bytes(std::int64_t scratch_left, int arrays) {
  constexpr std::int64_t for_each_array = 384;  // Its places in the lists that a pass makes.
  return (scratch_left - arrays * for_each_array) / 3;
}

/// The states of the blocks that one call of a kernel along rows leaves.
inline constexpr std::int64_t block_state_bytes = 2 << 10;

/// The most outputs of a second try, whose states stand beside those of the whole group.
inline constexpr std::int64_t most_retried = 128;

/// A group of rows with this many elements is still in the second cache for its next pass.
inline constexpr std::int64_t cached_elements = 1 << 15;

/// Fewer neighbouring outputs than this take longer to set up than to reduce, so a group has
/// several rows of them.
inline constexpr std::int64_t few_outputs = 128;

/// Where a call changes its path. The library never writes these: tests lower them, so that small
/// arrays take the paths of large ones on any processor.
struct thresholds {
  /// The work of one thread takes several times as long as waking it does.
  std::int64_t shared_bytes = 384 << 10;
  /// Beyond the near caches, memory is fetched ahead.
  std::int64_t far_bytes = 8 << 20;
  /// An output that the last cache can hold is better left there for its reader.
  std::int64_t streamed_bytes = 24 << 20;
  /// Beyond this size planning takes no time to speak of.
  std::int64_t unplanned_bytes = 1 << 20;
  /// A multiple of 256, up to `least_chunk`. It is part of the order of additions, and so is the
  /// one size here that can change a bit.
  std::int64_t chunk = least_chunk;
  /// Whether a path is taken even on a processor where it does not pay.
  bool on_any_processor = false;
};

inline constinit thresholds threshold;

/// How to treat memory in a call that touches this many bytes and writes that many of them.
inline traffic traffic_for(std::int64_t touched, std::int64_t written) {
  if (written >= threshold.streamed_bytes && (streaming_pays() || threshold.on_any_processor))
    return traffic::stream;
  return touched >= threshold.far_bytes ? traffic::prefetch : traffic::cached;
}

/// Whether a reduction goes through memory at several places in turn, and at how many.
inline bool interleaves(traffic memory) {
  return memory != traffic::cached && (interleaving_pays() || threshold.on_any_processor);
}
inline constexpr std::int64_t interleaved_places = 8;

/// The processor fetches ahead within a page, so nearer places would be one to it.
inline constexpr std::int64_t page_bytes = 4 << 10;

/// The arrays of one formula in a reduction.
inline constexpr int most_formula_arrays = 16;

/// Those that the kernel of a sum reads itself.
inline constexpr int most_fused_arrays = 6;
/// Those of one reduction: its own, and those of formulas for its values, mask, gain and bias.
inline constexpr int most_arrays = 8 + 4 * most_formula_arrays;

}  // namespace guardiv::detail::inline GUARDIV_ABI
