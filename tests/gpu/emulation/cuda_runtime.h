#pragma once

// Stands in for as much of CUDA as guardiv/gpu/ and its tests use, so that a host compiler builds
// the real kernels. It shows bits, stray addresses, missing barriers and work that is read too
// early; and nothing of speed.

#include <cstddef>
#include <cstring>
#include <functional>

#define GUARDIV_TEST_DEVICE

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

#define __device__
#define __host__
#define __global__
#define __shared__
#define __grid_constant__
#define __launch_bounds__(threads, blocks)
#define __align__(bytes) __attribute__((aligned(bytes)))

struct dim3 {
  unsigned x;

  dim3(unsigned extent = 1) : x(extent) {}
};
extern dim3 threadIdx, blockIdx, blockDim, gridDim;

int __syncthreads_or(int mine);
void __syncthreads();
unsigned __shfl_xor_sync(unsigned mask, unsigned mine, int distance);
void atomicMin(unsigned long long* least, unsigned long long number);

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorCooperativeLaunchTooLarge,
  cudaErrorStreamCaptureUnsupported
};
enum cudaDeviceAttr {
  cudaDevAttrMultiProcessorCount,
  cudaDevAttrCooperativeLaunch,
  cudaDevAttrPageableMemoryAccess
};
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeDevice };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaLaunchAttributeID { cudaLaunchAttributeCooperative = 2 };
enum cudaStreamCaptureMode { cudaStreamCaptureModeGlobal };

/// Work waits in a stream until somebody waits for that. A graph is such a list too.
struct emulated_stream;
using cudaStream_t = emulated_stream*;
using cudaGraph_t = emulated_stream*;
using cudaGraphExec_t = emulated_stream*;

struct cudaPointerAttributes {
  cudaMemoryType type;
  const void* devicePointer;
};

struct cudaLaunchAttribute {
  cudaLaunchAttributeID id;
  struct {
    int cooperative;
  } val;
};

struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  std::size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute* attrs;
  unsigned numAttrs;
};

const char* cudaGetErrorName(cudaError_t status);
const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int device);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* found, const void* address);
cudaError_t cudaMallocAsync(void** address, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaFreeAsync(void* address, cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaStreamCreate(cudaStream_t* stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* runnable, cudaGraph_t graph, unsigned flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t stream);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);

namespace emulation {

inline constexpr int blocks_per_multiprocessor = 2;

cudaError_t launch(const cudaLaunchConfig_t& config, const std::function<void()>& thread);
void grid_barrier();

/// Whether warps, their threads and thread blocks take their turns from the last to the first.
extern bool backward;
/// The call of CUDA's that is so many calls ahead fails. None does while it is negative.
extern int calls_to_failure;
/// How many allocations are alive, and how many launches were cooperative.
int allocations();
extern int cooperative_launches;

cudaError_t next_status();

}  // namespace emulation

template <class Job>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void (*)(Job), int,
                                                          std::size_t) {
  *blocks = emulation::blocks_per_multiprocessor;
  return emulation::next_status();
}

template <class Job>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Job),
                               const Job& job) {
  static_assert(sizeof job <= 32764, "The parameters of a kernel are too large.");
  return emulation::launch(*config, [=] { kernel(job); });
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
