#pragma once

#include <guardiv/number/bits.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

// The border between planning and kernels. A kernel is a type with a static member template
// `run<Arch>(const tile&)`; planning sees only a pointer to it.

// Begins a function of cpu/engine.hpp. Only a template can be left for another file to compile.
#define GUARDIV_ENGINE_ENTRY \
  template <class = void>    \
  GUARDIV_NOINLINE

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
  [[nodiscard]] GUARDIV_HOST_INLINE plane turned() const { return {data, column, row}; }
};

/// Has a number made by itself, and kept. A wider load of what was just stored would stall a small
/// call, and GCC would make an address again for each use.
template <class T>
GUARDIV_HOST_INLINE T apart(T x) {
  __asm__("" : "+r"(x));
  return x;
}

/// For an address that may lie outside its array, or be only a count.
GUARDIV_HOST_INLINE std::byte* advanced(std::byte* data, std::int64_t bytes) {
  return detail::bit_cast<std::byte*>(reinterpret_cast<std::intptr_t>(data) +
                                      static_cast<std::intptr_t>(bytes));
}

GUARDIV_HOST_INLINE plane copy_of(const plane& p) { return {p.data, apart(p.row), p.column}; }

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

/// Rows and columns of any number of operands. Unless a kernel says otherwise, their columns are
/// contiguous.
struct tile {
  std::int64_t rows;
  std::int64_t columns;
  const plane* outputs;
  const plane* inputs;
  const void* parameters = nullptr;
  traffic memory = traffic::cached;
  /// How far on from its first input the kernel is to fetch, or 0.
  std::int64_t ahead = 0;
  /// For a fold: whether its totals hold nothing yet, and the `across_work` or any `line_lists`.
  bool fresh = true;
  const void* work = nullptr;
  /// Otherwise the fold is of `one_block`, and stores its states as they are.
  bool widens = true;
  /// Null, or the number of columns of each row, for the loops along rows and of maps.
  const std::int64_t* ends = nullptr;
  /// Whether a fold may read the line before each row.
  bool has_line_before = false;
  /// For a fold, the position in their outputs of its first elements, and the step to the next.
  std::int64_t first_position = 0;
  std::int64_t position_step = 1;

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
GUARDIV_HOST_INLINE decltype(auto) parameters_of(const tile& t) {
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

/// In a shorter row, the partial cache lines at its ends cost more than streaming saves.
inline constexpr std::int64_t shortest_streamed_row = 256;

}  // namespace guardiv::detail
