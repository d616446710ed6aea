#pragma once

#include <cuda_runtime.h>

namespace emulation {

inline constexpr std::size_t most_shared_bytes = 48 << 10;

/// Calls `kernel` as each thread of a grid. It stops the program where CUDA's would hang.
void run_grid(dim3 blocks, dim3 threads, std::size_t shared_bytes, bool cooperative,
              const std::function<void()>& kernel);

}  // namespace emulation
