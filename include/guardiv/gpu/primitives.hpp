#pragma once

#include <guardiv/math/description.hpp>

#include <cooperative_groups.h>
#include <cuda_runtime.h>

// All of CUDA that the kernels use. Every thread of a thread block must reach each barrier and
// shuffle.

#define GUARDIV_DEVICE GUARDIV_LOOP __device__ inline
#define GUARDIV_DEVICE_CALL GUARDIV_NOINLINE __device__ inline

extern __shared__ __align__(16) unsigned char guardiv_shared_memory[];

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

inline constexpr int warp_threads = 32;

GUARDIV_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
GUARDIV_DEVICE int thread_count() { return static_cast<int>(blockDim.x); }
GUARDIV_DEVICE int block_index() { return static_cast<int>(blockIdx.x); }
GUARDIV_DEVICE int block_count() { return static_cast<int>(gridDim.x); }

GUARDIV_DEVICE void barrier() { __syncthreads(); }

/// A barrier that says whether any thread came with `true`.
GUARDIV_DEVICE bool barrier_or(bool mine) { return __syncthreads_or(mine ? 1 : 0) != 0; }

/// Only in a cooperative launch.
GUARDIV_DEVICE_CALL void grid_barrier() { cooperative_groups::this_grid().sync(); }

/// The `x` of the thread whose index differs from this one's by the bit `distance`.
template <class T>
GUARDIV_DEVICE T from_thread(const T& x, int distance) {
  constexpr int words = (sizeof(T) + 3) / 4;
  unsigned word[words] = {};
  memcpy(word, &x, sizeof x);
  GUARDIV_UNROLL
  for (int i = 0; i < words; ++i) word[i] = __shfl_xor_sync(~0U, word[i], distance);
  T other;
  memcpy(static_cast<void*>(&other), word, sizeof other);
  return other;
}

template <class T>
GUARDIV_DEVICE T* shared_memory() {
  return reinterpret_cast<T*>(guardiv_shared_memory);
}

/// Lowers a number that all threads share.
GUARDIV_DEVICE void lower(unsigned long long* least, std::int64_t number) {
  atomicMin(least, static_cast<unsigned long long>(number));
}

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
