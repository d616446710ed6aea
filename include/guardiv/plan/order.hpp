#pragma once

#include <guardiv/core/abi.hpp>
#include <guardiv/number/bits.hpp>

#include <cstdint>

// The order in which the elements of one output are combined. An element's place in it follows from
// its index alone, so no instruction set, thread, stride, neighbour or padding can change a bit.
//
// - The elements are cut into chunks, and those into blocks of 16 lines. A line is 64 bytes of
//   lanes, so a block has 256 floats or 128 doubles.
// - In a block, each lane adds its lines as a tree of neighbours. Then the upper half of the lanes
//   is added to the lower until one is left. No element is rounded more than 8 times.
// - A short block is a whole one whose last elements change nothing.
// - The blocks of a chunk go into its total one after the other, and so do the chunks.

namespace guardiv::detail::inline GUARDIV_ABI {

inline constexpr int line_bytes = 64;
inline constexpr int block_lines = 16;
inline constexpr std::int64_t least_chunk = 1 << 15;

/// A chunk is long enough that merging it costs nothing, and threads can keep all of them.
inline std::int64_t chunk_length(std::int64_t count, std::int64_t least) {
  constexpr std::int64_t most_chunks = 256;
  return least * ((count - 1) / (most_chunks * least) + 1);
}

/// The tree of a block, as one tree of neighbours over its elements in another order. That is cut
/// into turns of 8 or 16 leaves, some of which may lie beyond the elements.
struct block_tree {
  static constexpr int most_leaves = 16;

  block_tree(int count, int line_lanes)
      : lanes_(lesser(line_lanes, 1 << bit_width(static_cast<unsigned>(count - 1)))),
        line_bits_(bit_width(static_cast<unsigned>(count - 1) >>
                             __builtin_ctz(static_cast<unsigned>(line_lanes)))),
        leaves_(count > 8 * line_lanes && count <= 12 * line_lanes ? 16 : 8) {}

  /// Many more than 8 rows at once would not fit one set of the first cache.
  [[nodiscard]] int leaves() const { return leaves_; }
  [[nodiscard]] int turns() const { return greater((lanes_ << line_bits_) / leaves_, 1); }

  /// The index of a leaf. That of leaf i of a turn is those of its first leaf and of leaf i added.
  [[nodiscard]] int index(int leaf) const {
    const int lane = leaf >> line_bits_;
    if (lane >= lanes_) return block_lines * line_bytes;
    // Halving pairs the lanes as a tree of neighbours does, once their bits are reversed.
    const int reversed = static_cast<int>(0xF7B3D591E6A2C480 >> 4 * lane & 15) * lanes_ / 16;
    return (leaf - (lane << line_bits_)) * lanes_ + reversed;
  }

 private:
  int lanes_;
  int line_bits_;
  int leaves_;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
