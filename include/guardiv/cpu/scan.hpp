#pragma once

#include <guardiv/cpu/tile.hpp>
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
  GUARDIV_WHOLE static void run(const tile& t) {
    using V = single<T, Arch>;
    const auto range = parameters_of<bit_range<T>>(t);
    auto clear = V(0) == V(0);
    for (std::int64_t r = 0; r < t.rows; ++r) {
      for_each_pack<V>(t.columns,
                       [&, row = t.input().at(r)](std::int64_t i, auto extent) GUARDIV_LOOP {
                         const V bits = load<V>(row + i * std::int64_t{sizeof(T)}, extent);
                         clear = clear & ((bits & V(range.mask)) - V(range.first) > V(range.span));
                       });
    }
    if (any_lane(!clear)) __atomic_store_n(range.found, true, __ATOMIC_RELAXED);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
