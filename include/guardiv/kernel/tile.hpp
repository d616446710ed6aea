#pragma once

#include <guardiv/number/bits.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

// The border between planning and kernels. A kernel is a type with a static member template
// `run<Arch>(const tile&)`; planning sees only a pointer to it.

namespace guardiv::detail {

/// One operand of a tile, with strides in bytes.
struct plane {
  std::byte* data;
  std::int64_t row;
  std::int64_t column;

  [[nodiscard]] GUARDIV_HOST_INLINE std::byte* at(std::int64_t r, std::int64_t c = 0) const {
    return data + (r * row + c * column);
  }
  [[nodiscard]] GUARDIV_HOST_INLINE plane from(std::int64_t r, std::int64_t c) const {
    return {at(r, c), row, column};
  }
};

/// Rows of `columns` elements of `size` bytes that follow each other.
GUARDIV_HOST_INLINE plane dense(void* data, std::int64_t columns, std::int64_t size) {
  return {static_cast<std::byte*>(data), columns * size, size};
}

/// How far the operands are from the processor.
enum class traffic : std::uint8_t {
  cached,
  /// Too large for the cache: fetch ahead.
  prefetch,
  /// Likewise, and write around the cache.
  stream
};

/// Each element's number in row-major order, for reductions that ask.
struct numbering {
  std::int64_t first;
  std::int64_t row;
  std::int64_t column;
};

/// One branch of plan/order.hpp, or for an accumulator with no order, some neighbouring elements.
struct branch {
  int leaves;
  /// How many states it goes on from. They follow the tile's output, from the top of the stack
  /// down.
  int merges;
  /// The bytes from the states of one row of the tile to those of the next.
  std::int64_t pitch;
  /// `most_leaves` for each input: where its leaves are, in bytes. Neighbours give only the first
  /// two.
  const std::int64_t* offsets;
};

/// Rows and columns of any number of operands. Unless a kernel says otherwise, their columns are
/// contiguous.
struct tile {
  std::int64_t rows;
  std::int64_t columns;
  const plane* outputs;
  const plane* inputs;
  const void* parameters = nullptr;
  traffic memory = traffic::cached;
  /// For a reduction: whether its outputs hold nothing yet, the position of each element, and what
  /// an `across_kernel` is to do.
  bool fresh = false;
  numbering positions = {};
  const branch* work = nullptr;

  [[nodiscard]] GUARDIV_HOST_INLINE const plane& output() const { return *outputs; }
  [[nodiscard]] GUARDIV_HOST_INLINE const plane& input() const { return *inputs; }
};

using kernel = void (*)(const tile&);

/// Runs a kernel of one output on operands that are in the cache.
template <std::same_as<plane>... More>
GUARDIV_HOST_INLINE void run_kernel(kernel work, const void* parameters, std::int64_t rows,
                                    std::int64_t columns, const plane& output, const plane& input,
                                    const More&... more) {
  const plane inputs[] = {input, more...};
  work({rows, columns, &output, inputs, parameters});
}

/// A kernel's parameters. A type without state needs none passed. They are copied as bytes, since
/// a dispatched kernel knows their type by another namespace's name.
template <class P>
GUARDIV_HOST_INLINE P parameters_of(const tile& t) {
  if constexpr (std::is_empty_v<P> && std::is_default_constructible_v<P>) {
    return P{};
  } else if constexpr (std::is_trivially_copyable_v<P>) {
    struct {
      std::byte all[sizeof(P)];
    } bytes;
    __builtin_memcpy(&bytes, t.parameters, sizeof(P));
    return bit_cast<P>(bytes);
  } else {
    return *static_cast<const P*>(t.parameters);  // A user's own, which is never dispatched.
  }
}

/// Far enough ahead to cover the latency of main memory, and near enough to stay in the first
/// cache.
inline constexpr std::int64_t prefetch_bytes = 8192;

/// In a shorter row, the partial cache lines at its ends cost more than streaming saves.
inline constexpr std::int64_t shortest_streamed_row = 256;

}  // namespace guardiv::detail
