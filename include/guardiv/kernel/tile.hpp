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

struct tile {
  std::int64_t rows;
  std::int64_t columns;
  /// The output, then the inputs. Unless a kernel says otherwise, their columns are contiguous.
  plane planes[5];
  const void* parameters = nullptr;
  traffic memory = traffic::cached;
  numbering positions = {};

  struct three_planes {
    GUARDIV_HOST_INLINE three_planes(plane a = {}, plane b = {}, plane c = {})
        : out(a), first(b), second(c) {}
    plane out;
    plane first;
    plane second;
    plane none = {};
  };

  // GCC clears an aggregate of this size with a string instruction, which takes longer than a small
  // kernel.
  GUARDIV_HOST_INLINE tile(std::int64_t height, std::int64_t width, const three_planes& given,
                           const void* data = nullptr, traffic distance = traffic::cached)
      : rows(height),
        columns(width),
        planes{given.out, given.first, given.second, given.none, given.none},
        parameters(data),
        memory(distance) {}
};

using kernel = void (*)(const tile&);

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

}  // namespace guardiv::detail
