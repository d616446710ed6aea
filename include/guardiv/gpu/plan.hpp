#pragma once

#include <guardiv/array/lengths.hpp>
#include <guardiv/gpu/primitives.hpp>
#include <guardiv/plan/loop_nest.hpp>
#include <guardiv/scalar/reciprocal_multiplier.hpp>

// A call as its kernel sees it: outputs by elements, and where each array has them.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// A number that threads divide by, since a GPU has no instruction for that. Both it and the
/// numerators are below a quarter of the range of `T`.
template <std::signed_integral T>
class divisor {
 public:
  divisor() = default;
  explicit divisor(T d) : twice_(2 * static_cast<uint_like<T>>(greater<T>(d, 1))) {}

  GUARDIV_DEVICE friend T operator/(T n, const divisor& d) {
    return static_cast<T>(d.twice_(2 * static_cast<uint_like<T>>(n)));
  }

 private:
  reciprocal_multiplier<uint_like<T>, true> twice_;
};

/// Nested loops, whose steps are numbered through. `runs[i]` is how many steps the innermost i + 1
/// of them take together.
struct loops {
  divisor<std::int64_t> runs[max_axes - 1];
};

/// How an array follows some loops: by its `stride` at each step, and by a further jump after each
/// run. Sums of these may wrap on their way.
struct path {
  std::uint64_t stride;
  /// The jumps from there on are 0.
  int jump_count;
  std::uint64_t jumps[max_axes - 1];

  /// The sum of the jumps up to a step.
  [[nodiscard]] GUARDIV_DEVICE std::uint64_t jumped(const loops& over, std::int64_t step) const {
    std::uint64_t bytes = 0;
    GUARDIV_NO_UNROLL
    for (int level = 0; level < jump_count; ++level)
      bytes += static_cast<std::uint64_t>(step / over.runs[level]) * jumps[level];
    return bytes;
  }

  /// How many bytes from its start the array is at a step.
  [[nodiscard]] GUARDIV_DEVICE std::uint64_t offset(const loops& over, std::int64_t step) const {
    return static_cast<std::uint64_t>(step) * stride + jumped(over, step);
  }
};

struct planned_array {
  /// A number or a small vector that the caller gave by value, and not in device memory.
  alignas(16) std::byte immediate[32];
  bool is_immediate;
  /// Its address. That is 0 for an array whose offsets are its elements.
  std::uint64_t start;
  path by_output;
  path by_element;
};

/// A thread block has `rows` outputs, and takes `blocks` blocks of each at a time, with a team of
/// 2^`team_bits` threads for each block. `parts` thread blocks share the same outputs. None of that
/// changes the order of additions.
struct plan {
  std::int64_t outputs;
  /// The elements of each output.
  std::int64_t count;
  std::int64_t least_chunk;
  int rows;
  int blocks;
  int team_bits;
  int parts;
  divisor<std::int64_t> by_parts;
  /// The threads of one output, or where neighbours take other outputs, `rows`.
  divisor<int> neighbours;
  /// A resident row fetches the one that is so many outputs ahead.
  int ahead;
  /// In a cooperative launch, a flag for each thread block, and a total for each chunk.
  int* flags;
  std::byte* chunk_totals;
  /// If not null, it is lowered to the number of each output that is refused.
  unsigned long long* refused;
  bool stores;
  /// Under `gd::lengths`: which array has them, and as in `row_ends`.
  int lengths = -1;
  length_type type_of_lengths;
  std::int64_t least_count;
  std::uint64_t absent;
  bool maps;
  loops kept;
  loops reduced;
};

/// What an integer result that does not fit counts as among refused outputs.
inline constexpr std::int64_t overflowed = std::int64_t{1} << 62;

/// Copies a nest into a plan's loops, and into that path of its arrays. The nest has one array
/// before them. It gives the number of steps.
inline std::int64_t copy_loops(const loop_nest& nest, loops& to, path planned_array::*which,
                               planned_array* arrays, int count) {
  std::int64_t steps = 1;
  for (int level = 0; level < nest.depth(); steps *= nest.extent(level++)) {
    if (level > 0) to.runs[level - 1] = divisor(steps);
    for (int k = 0; k < count; ++k) {
      path& own = arrays[k].*which;
      const std::int64_t* const strides = nest.strides(k + 1);
      if (level == 0) {
        own.stride = static_cast<std::uint64_t>(strides[0]);
      } else if (const auto jump = strides[level] - nest.extent(level - 1) * strides[level - 1]) {
        own.jumps[level - 1] = static_cast<std::uint64_t>(jump);
        own.jump_count = level;
      }
    }
  }
  return steps;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
