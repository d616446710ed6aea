#pragma once

#include <guardiv/core/abi.hpp>
#include <guardiv/number/bits.hpp>

#include <cstdint>

// The order in which the elements of one output are combined. It follows from their number alone,
// so no instruction set, thread, stride or neighbouring output can change a bit.
//
// - The elements are cut into chunks, and those into blocks of 16 lines. A line is 64 bytes of
//   lanes, so a block has 256 floats or 128 doubles.
// - In a block, each lane adds its lines as a tree of neighbours. Elements after the last whole
//   line take the last lanes of one more. Then the upper half of the lanes is added to the lower
//   until one is left. No element is rounded more than 8 times.
// - The blocks of a chunk go into its total one after the other, and so do the chunks.
// - An output with fewer than 16 elements is one tree of neighbours.

namespace guardiv::detail::inline GUARDIV_ABI {

inline constexpr int line_bytes = 64;
inline constexpr int block_lines = 16;
inline constexpr int short_count = 16;
inline constexpr std::int64_t least_chunk = 1 << 15;

/// A chunk is long enough that merging it costs nothing, and threads can keep all of them.
inline std::int64_t chunk_length(std::int64_t count, std::int64_t least) {
  constexpr std::int64_t most_chunks = 256;
  return least * ((count - 1) / (most_chunks * least) + 1);
}

/// A branch is a part of a block's tree that is small enough for the registers.
inline constexpr int most_leaves = 8;

/// The most values that wait on the stack of `for_each_branch`.
inline constexpr int deepest_stack = 7;

/// Spells out the tree of a block of `count` elements for a stack machine. For each call of
/// `visit(elements, leaves, merges)` it is to add that many elements as a tree of neighbours, add
/// that many values that it pops, and push the result. `leaves` is 0, 1, 2, 4 or 8.
template <class Visit>
GUARDIV_HOST_INLINE void for_each_branch(int count, int lanes, const Visit& visit) {
  const int shift = __builtin_ctz(static_cast<unsigned>(lanes));
  const int lines = count >> shift;
  const int rest = count - lines * lanes;
  // Halving pairs the lanes as a tree of neighbours does, once their bits are reversed.
  const auto lane_at = [shift](int turn) GUARDIV_ALWAYS {
    return static_cast<int>(0xF7B3D591E6A2C480 >> 4 * turn & 15) >> (4 - shift);
  };
  const bool small_trees = rest == 0 && (lines == 1 || lines == 2 || lines == 4);
  const int together = small_trees ? lesser(most_leaves / lines, lanes) : 1;
  for (int turn = 0, done = 0; turn < lanes; turn += together, ++done) {
    const int closed = __builtin_ctz(~static_cast<unsigned>(done));
    const int own = lines + (lane_at(turn) >= lanes - rest ? 1 : 0);
    for (int line = 0, waiting = 0; line < own || waiting == 0; ++waiting) {
      const int size = (1 << bit_width(static_cast<unsigned>(lesser(own - line, most_leaves)))) / 2;
      int elements[most_leaves];
      for (int j = 0; j < together; ++j) {
        for (int i = 0; i < size; ++i)
          elements[j * size + i] = lesser((line + i) * lanes, count - lanes) + lane_at(turn + j);
      }
      line += size;
      visit(elements, size * together, line == own ? waiting + closed : 0);
    }
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
