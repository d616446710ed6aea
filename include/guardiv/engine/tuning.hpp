#pragma once

#include <guardiv/kernel/tile.hpp>
#include <guardiv/simd/processor.hpp>

// Sizes that suit the caches and the stack. None of them changes a bit of a result.

namespace guardiv::detail::inline GUARDIV_ABI {

/// A call's working memory. With the frames around it, it fits a thread that has 64 KB of stack.
inline constexpr std::int64_t scratch_bytes = 46 << 10;

/// What a map stages of one operand at a time. Four such blocks fit the first cache.
inline constexpr std::int64_t stage_bytes = 8 << 10;

/// The same for a reduction, whose states need the room.
inline constexpr std::int64_t pass_stage_bytes = 4 << 10;

/// The states of one group of outputs. A pass may need as much again.
inline constexpr std::int64_t group_bytes = 16 << 10;

/// The most outputs of a second try, whose states stand beside those of the whole group.
inline constexpr std::int64_t most_retried = 128;

/// A group of rows with this many elements is still in the second cache for its next pass.
inline constexpr std::int64_t cached_elements = 1 << 15;

/// The work of one thread takes several times as long as waking it does.
inline constexpr std::int64_t least_shared_bytes = 384 << 10;

/// How to treat memory in a call that touches this many bytes and writes that many of them.
inline traffic traffic_for(std::int64_t touched, std::int64_t written) {
  // An output that the last cache can hold is better left there for its reader.
  constexpr std::int64_t last_cache = std::int64_t{24} << 20;
  constexpr std::int64_t near_caches = std::int64_t{8} << 20;
  if (written >= last_cache && streaming_pays()) return traffic::stream;
  return touched >= near_caches ? traffic::prefetch : traffic::cached;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
