#pragma once

#include <guardiv/cpu/tile.hpp>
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

/// The values of one group of outputs. Its elements and its passes have the rest.
inline constexpr std::int64_t value_bytes = 26 << 10;

/// The results that a call which may refuse its data keeps on the stack, until it has seen all.
inline constexpr std::int64_t aside_bytes = 2 << 10;

/// So few outputs are one group, whatever their values take.
inline constexpr std::int64_t few_outputs = 32;

/// With fewer elements or outputs than this, the lanes go the other way.
inline constexpr std::int64_t short_count = 16;

/// Shorter runs whose positions are out of order take longer to fold one by one than to stage.
inline constexpr std::int64_t shortest_shuffled_run = 128;

/// A fold whose order matters lists the lines of runs between these lengths. Shorter ones are
/// quicker to stage, and longer ones to take one by one.
inline constexpr std::int64_t shortest_listed_run = 48;
inline constexpr std::int64_t longest_listed_run = 8192;

/// The elements of a group of rows. Those that are mapped stay in the first cache, and the others,
/// which have less work to share the cost of a group with, in the second.
inline constexpr std::int64_t mapped_group_bytes = 20 << 10;
inline constexpr std::int64_t folded_group_bytes = 128 << 10;

/// A fold of rows in main memory fetches so far ahead, and at most so many lines at once. Left to
/// itself, the processor falls behind a step that takes long.
inline constexpr std::int64_t fetched_ahead = 6 << 10;
inline constexpr int most_fetched_lines = 32;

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

/// The registers hold a line of a state with so many fields beside its terms, and its lanes are
/// soon folded.
inline constexpr int most_light_fields = 3;

/// The arrays of one formula in a reduction.
inline constexpr int most_formula_arrays = 16;

/// Those that the kernel of a sum reads itself.
inline constexpr int most_fused_arrays = 6;

}  // namespace guardiv::detail::inline GUARDIV_ABI
