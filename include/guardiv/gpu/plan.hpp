#pragma once

#include <guardiv/array/lengths.hpp>
#include <guardiv/gpu/primitives.hpp>
#include <guardiv/plan/loop_nest.hpp>

// A call as its kernel sees it: outputs by elements, and each thread's place among them.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// Level 0 is the innermost.
struct loops {
  int depth;
  std::int64_t extents[max_axes];

  /// How many bytes from its start an array with these strides is at a step.
  [[nodiscard]] GUARDIV_DEVICE std::int64_t offset(const std::int64_t* strides,
                                                   std::int64_t step) const {
    return depth <= 1 ? step * strides[0] : nested_offset(strides, step);
  }

  [[nodiscard]] GUARDIV_DEVICE_CALL std::int64_t nested_offset(const std::int64_t* strides,
                                                               std::int64_t step) const {
    std::int64_t bytes = 0;
    GUARDIV_NO_UNROLL
    for (int level = 0; level + 1 < depth; step /= extents[level++])
      bytes += step % extents[level] * strides[level];
    return bytes + step * strides[depth - 1];
  }
};

struct planned_array {
  /// A number or a small vector that the caller gave by value, and not in device memory.
  alignas(16) std::byte immediate[32];
  bool is_immediate;
  /// Null for an array whose offsets are its elements.
  std::byte* data;
  std::int64_t output_strides[max_axes];
  std::int64_t element_strides[max_axes];
};

/// A thread block has `rows` outputs, and takes `blocks` blocks of each at a time, with a `team` of
/// threads for each block. `parts` thread blocks share the same outputs. None of that changes the
/// order of additions.
struct plan {
  loops kept;
  loops reduced;
  std::int64_t outputs;
  /// The elements of each output.
  std::int64_t count;
  std::int64_t least_chunk;
  int rows;
  int blocks;
  int team;
  int parts;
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
};

/// What an integer result that does not fit counts as among refused outputs.
inline constexpr std::int64_t overflowed = std::int64_t{1} << 62;

/// A thread works on the elements of one output, as a member of a team. The first threads of a
/// thread block are also the **heads** of its outputs, one each. A head alone holds its output's
/// values and does the arithmetic on them, which is mostly in `double`.
struct seat {
  const plan* call;
  const planned_array* arrays;
  /// The first output of the thread block, and which part of their work it does.
  std::int64_t first_output;
  int part;
  int row;
  int block;
  int member;
  /// The elements of the output that it works on, of the one that it heads, and of the longest in
  /// the thread block. A thread with no such output has none.
  std::int64_t count;
  std::int64_t head_count;
  std::int64_t longest;
  bool is_head;

  GUARDIV_DEVICE seat(const plan& p, const planned_array* all, bool outputs_first)
      : call(&p),
        arrays(all),
        first_output(std::int64_t{block_index() / p.parts} * p.rows),
        part(block_index() % p.parts),
        longest(p.count) {
    const int t = thread_index();
    row = outputs_first ? t % p.rows : t / (p.team * p.blocks);
    block = outputs_first ? t / p.rows : t / p.team % p.blocks;
    member = t & (p.team - 1);
    is_head = has_row(t);
    count = count_of(row), head_count = count_of(t);
    if (p.rows == 1) longest = count_of(0);
  }

  [[nodiscard]] GUARDIV_DEVICE std::int64_t count_of(int r) const {
    if (!has_row(r)) return 0;
    if (call->lengths < 0) return call->count;
    const std::int64_t n = call->type_of_lengths.at(start_of(call->lengths, first_output + r));
    return lesser(greater<std::int64_t>(n, 0), call->count);
  }

  [[nodiscard]] GUARDIV_DEVICE bool has_row(int r) const {
    return r < call->rows && first_output + r < call->outputs;
  }
  [[nodiscard]] GUARDIV_DEVICE std::int64_t output() const { return first_output + row; }
  [[nodiscard]] GUARDIV_DEVICE std::int64_t head_output() const {
    return first_output + thread_index();
  }

  /// Where an output starts in array `k`.
  [[nodiscard]] GUARDIV_DEVICE std::byte* start_of(int k, std::int64_t which) const {
    const planned_array& x = arrays[k];
    const auto first = reinterpret_cast<std::intptr_t>(x.is_immediate ? x.immediate : x.data);
    return bit_cast<std::byte*>(first + call->kept.offset(x.output_strides, which));
  }
};

/// Copies the levels of a nest from `first` to `last` into a plan's loops, and into those `strides`
/// of its arrays. The nest has one array before them. It gives the number of steps.
inline std::int64_t copy_loops(const loop_nest& nest, int first, int last, loops& to,
                               std::int64_t (planned_array::*strides)[max_axes],
                               planned_array* arrays, int count) {
  std::int64_t steps = 1;
  to.depth = greater(last - first, 0);
  for (int level = first; level < last; ++level) {
    steps *= to.extents[level - first] = nest.extent(level);
    for (int k = 0; k < count; ++k)
      (arrays[k].*strides)[level - first] = nest.strides(k + 1)[level];
  }
  return steps;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
