#pragma once

#include <guardiv/kernel/tile.hpp>
#include <guardiv/simd/memory.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// The bit patterns x for which (x & mask) - first, wrapping, is at most `span`. That one form
/// covers the invalid denominators of every type, and the floats that are not finite.
template <std::unsigned_integral T>
struct bit_range {
  T mask;
  T first;
  T span;
  /// Set by the kernel if the tile has such a pattern.
  bool* found;
};

template <std::unsigned_integral T>
struct scan_kernel {
  template <class Arch>
  static void run(const tile& t) {
    using V = single<T, Arch>;
    constexpr int lanes = lane_traits<V>::size;
    const auto range = parameters_of<bit_range<T>>(t);
    const auto outside = [&](const std::byte* from, auto extent) GUARDIV_LOOP {
      return (load<V>(from, extent) & V(range.mask)) - V(range.first) > V(range.span);
    };
    auto clear = V(0) == V(0);
    for (std::int64_t r = 0; r < t.rows; ++r) {
      const std::byte* row = t.input().at(r);
      std::int64_t i = 0;
      for (; i + lanes <= t.columns; i += lanes) clear = clear & outside(row + i * size, whole{});
      if (i < t.columns) {
        const partial rest{static_cast<int>(t.columns - i)};
        clear = clear & (outside(row + i * size, rest) | !covered_lanes<V>(rest));
      }
    }
    if (any_lane(!clear)) __atomic_store_n(range.found, true, __ATOMIC_RELAXED);
  }

 private:
  static constexpr int size = sizeof(T);
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
