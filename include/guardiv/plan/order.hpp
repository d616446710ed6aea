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
inline constexpr std::int64_t most_chunks = 256;

/// A chunk is long enough that merging it costs nothing, and threads can keep all of them.
GUARDIV_HOST_DEVICE inline std::int64_t chunk_length(std::int64_t count, std::int64_t least) {
  return least * ((count - 1) / (most_chunks * least) + 1);
}

/// A part of a block that is taken at once. Its first leaves are trees of neighbours, with a size
/// for each bit of `trees`, the largest first. It adds the other leaves one by one, and then those
/// trees, the smallest first. Its state joins the last `merges` that wait, and then waits itself on
/// `level`.
struct turn {
  /// Many more than 8 rows at once would not fit one set of the first cache.
  static constexpr int most_leaves = 11;
  std::uint8_t leaves;
  std::uint8_t trees;
  std::uint8_t merges;
  std::uint8_t level;
};

/// Turns that follow each other. Their leaves are among every 2^`shift`-th element from `first` to
/// `last`, and as a rule are all of those.
struct branch {
  int turns;
  int leaves;
  int first = 0;
  int last = 0;
  int shift = 0;
  /// Whether it is one turn whose leaves lie too far apart for that to be of use.
  bool is_sparse = true;
};

/// The same order as a list of turns, for lanes that have an output each.
class block_tree {
 public:
  static constexpr int most_elements = 256;

  /// It leaves out the elements that a `mask` has absent. With `lanes` of 0 there is no order to
  /// keep.
  GUARDIV_NOINLINE void plan(int count, int lanes, const std::uint8_t* mask) {
    turn_count = leaf_count = levels = 0, lanes_ = lanes, mask_ = mask;
    lanes > 0 ? static_cast<void>(add_subtree(0, 1, count, 0)) : add_list(count);
    __builtin_memset(elements + leaf_count, 0, 8);
  }

  /// The longest branch from a turn on that spans at most `most` elements. `leaves` are that
  /// turn's.
  branch next_branch(const turn* from, const std::uint8_t* leaves, std::int64_t most) const {
    branch found{1, from->leaves};
    int first = *leaves, last = first, differing = most_elements;
    for (int taken = 0, n = 0; from + taken < turns + turn_count;) {
      for (const int end = n + from[taken++].leaves; n < end; ++n) {
        first = lesser<int>(first, leaves[n]), last = greater<int>(last, leaves[n]);
        differing |= leaves[n] ^ *leaves;
      }
      const int shift = __builtin_ctz(static_cast<unsigned>(differing));
      if ((last - first) >> shift >= most) break;
      found = {taken, n, first, last, shift, false};
    }
    return found;
  }

  turn turns[most_elements / 2];
  /// The element of each leaf, one turn after the other, and then 8 zeros.
  std::uint8_t elements[most_elements + 8];
  int turn_count;
  int leaf_count;
  /// How many states wait at once.
  int levels;

 private:
  static std::uint8_t byte(std::integral auto x) { return static_cast<std::uint8_t>(x); }

  void add_list(int count) {
    int leaves = 0;
    for (int e = 0; e < count; ++e) {
      elements[leaves] = byte(e);
      leaves += mask_ == nullptr || mask_[e] != 0 ? 1 : 0;
    }
    for (int first = 0; first < leaves; first += 8)
      turns[turn_count++] = {byte(lesser(leaves - first, 8)), 0, byte(first != 0), 0};
    leaf_count = leaves, levels = leaves > 8 ? 1 : 0;
  }

  /// Some elements as the leaves of one turn. Byte i says which of them is leaf i, and the first
  /// word is 0 if they take several turns.
  struct arrangement {
    std::uint64_t first;
    std::uint64_t ninth_on;
    int trees;
  };

  /// For `count` elements that are `step` apart. Those of one lane are neighbours, and others are
  /// paired across the middle.
  [[nodiscard]] GUARDIV_HOST_INLINE arrangement arrange(int step, int count) const {
    if (step == lanes_ || count <= 2)
      return {count <= turn::most_leaves ? 0x0706050403020100U : 0, 0x0A0908, count & -2};
    const bool two_lanes = 2 * step == lanes_, four_lanes = 4 * step == lanes_;
    if (count <= 4) return {0x03010200, 0, count & -2};
    if (count == 5) return {two_lanes ? 0x0402000301U : 0x0204000301U, 0, 2};
    if (count == 7 || count == 8)
      return {two_lanes ? 0x0705030106040200U : 0x0703050106020400U, 0, count & -2};
    if (count == 9 && !two_lanes)
      return {four_lanes ? 0x0400060207030501U : 0x0800060207030501U, four_lanes ? 8U : 4U, 6};
    return {};
  }

  /// Adds the turns of such elements, and says whether there were any.
  GUARDIV_HOST_INLINE bool add_subtree(int first, int step, int count, int level) {
    const arrangement order = arrange(step, count);
    bool whole = order.first != 0;
    for (int i = 0; mask_ != nullptr && whole && i < count; ++i)
      whole = mask_[first + i * step] != 0;
    if (!whole) return count > 1 && add_halves(first, step, count, level);
    const auto add_leaves = [&](std::uint8_t* to, std::uint64_t numbers) GUARDIV_ALWAYS {
      const std::uint64_t eight = numbers * static_cast<std::uint64_t>(step) +
                                  static_cast<std::uint64_t>(first) * 0x0101010101010101;
      GUARDIV_UNROLL
      for (int i = 0; i < 8; ++i) to[i] = byte(eight >> 8 * i);
    };
    add_leaves(elements + leaf_count, order.first);
    if (count > 8) add_leaves(elements + leaf_count + 8, order.ninth_on);
    turns[turn_count++] = {byte(count), byte(order.trees), 0, byte(level)};
    leaf_count += count, levels = greater(levels, level);
    return true;
  }

  /// The tree first parts the even lanes from the odd ones, and so on, and then the lines of a
  /// lane.
  GUARDIV_NOINLINE bool add_halves(int first, int step, int count, int level) {
    const bool parts_lanes = step < lanes_;
    const int left =
        parts_lanes ? (count + 1) / 2 : 1 << (bit_width(static_cast<unsigned>(count - 1)) - 1);
    const int next_step = parts_lanes ? 2 * step : step;
    const bool has_left = add_subtree(first, next_step, left, level);
    const bool has_right = add_subtree(first + (parts_lanes ? step : left * step), next_step,
                                       count - left, level + (has_left ? 1 : 0));
    // Its level is set and not lowered, since GCC would read both bytes in one load, which waits.
    if (has_left && has_right)
      ++turns[turn_count - 1].merges, turns[turn_count - 1].level = byte(level);
    return has_left || has_right;
  }

  int lanes_;
  const std::uint8_t* mask_;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
