#pragma once

#include <guardiv/simd/arithmetic.hpp>
#include <guardiv/simd/memory.hpp>

// Small loops over arrays that have a number for each output of a reduction. Each calls a generic
// function with an index and a value of the lanes that it is to work in.

namespace guardiv::detail::inline GUARDIV_ABI {

template <class V, element T>
GUARDIV_LOOP_INLINE V lanes_in(const T* values, std::int64_t i) {
  return load<V, T>(reinterpret_cast<const std::byte*>(values + i));
}

template <element T, class V>
GUARDIV_LOOP_INLINE void store_in(T* values, std::int64_t i, const V& x) {
  store<T>(reinterpret_cast<std::byte*>(values + i), x);
}

template <element T = double, class Visit>
GUARDIV_LOOP_INLINE void for_each_lanes(std::int64_t n, const Visit& visit) {
  std::int64_t i = 0;
  if constexpr (GUARDIV_SIMD) {
    using V = single<T, native_arch>;
    GUARDIV_NO_UNROLL
    for (const std::int64_t whole = n & -V::width; i < whole; i += V::width) visit(i, V(T{}));
  }
  GUARDIV_NO_UNROLL
  for (; i < n; ++i) {
    visit(i, T{});
    __asm__("");  // Keeps the compiler from vectorizing the tail too.
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
