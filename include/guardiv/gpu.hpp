#pragma once

// guardiv, and the policy that runs its array functions on a GPU.

#if __has_include(<cuda_runtime.h>)
#include <cuda_runtime.h>
#endif

#if !defined(__CUDACC__) && !defined(GUARDIV_TEST_DEVICE)
#error "guardiv: <guardiv/gpu.hpp> belongs in a CUDA file."
#endif

#include <guardiv/gpu/executor.hpp>
#include <guardiv/guardiv.hpp>
#include <guardiv/interop/cuda.hpp>

namespace guardiv {

/// Runs a call on a stream of the current device, with the processor's bits. Every array must be in
/// memory that the device can reach.
struct on_gpu {
  using policy_kind = kind::execution;
  using device_queue = detail::gpu::queue;

  cudaStream_t stream = nullptr;
};

}  // namespace guardiv
