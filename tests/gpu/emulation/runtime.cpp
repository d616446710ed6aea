// Streams, graphs and memory. Device memory is the heap, where AddressSanitizer watches it.

#include <cuda_runtime.h>

#include <algorithm>
#include <map>
#include <new>
#include <utility>
#include <vector>

#include "threads.hpp"

struct emulated_stream {
  std::vector<std::function<void()>> waiting;
  /// The graph that takes its work for now.
  emulated_stream* capture = nullptr;
};

namespace emulation {

int calls_to_failure = -1;
int cooperative_launches = 0;

namespace {

constexpr int multiprocessors = 2;
constexpr std::align_val_t alignment{256};

std::map<const char*, std::size_t> allocated;

/// All streams are one, which is one order that CUDA may run them in.
emulated_stream only_stream;

cudaError_t enqueue(const std::function<void()>& work) {
  const cudaError_t status = next_status();
  if (status == cudaSuccess)
    (only_stream.capture != nullptr ? *only_stream.capture : only_stream).waiting.push_back(work);
  return status;
}

}  // namespace

cudaError_t next_status() {
  return calls_to_failure >= 0 && calls_to_failure-- == 0 ? cudaErrorInvalidValue : cudaSuccess;
}

int allocations() { return static_cast<int>(allocated.size()); }

cudaError_t launch(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  const bool cooperative = config.numAttrs == 1 && config.attrs->val.cooperative != 0;
  if (config.gridDim.x == 0 || config.blockDim.x == 0 || config.blockDim.x > 512 ||
      config.dynamicSmemBytes > most_shared_bytes)
    return cudaErrorInvalidValue;
  if (cooperative && config.gridDim.x > multiprocessors * blocks_per_multiprocessor)
    return cudaErrorCooperativeLaunchTooLarge;
  cooperative_launches += cooperative ? 1 : 0;
  return enqueue([=] {
    run_grid(config.gridDim, config.blockDim, config.dynamicSmemBytes, cooperative, thread);
  });
}

}  // namespace emulation

using namespace emulation;

// NOLINTBEGIN(readability-identifier-naming)

const char* cudaGetErrorName(cudaError_t status) {
  const char* const names[] = {"cudaSuccess", "cudaErrorInvalidValue", "cudaErrorMemoryAllocation",
                               "cudaErrorCooperativeLaunchTooLarge",
                               "cudaErrorStreamCaptureUnsupported"};
  return names[status];
}

const char* cudaGetErrorString(cudaError_t /*status*/) { return "an emulated error"; }

cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }

cudaError_t cudaGetDevice(int* device) { return *device = 0, next_status(); }

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int /*device*/) {
  *value = which == cudaDevAttrMultiProcessorCount ? multiprocessors
           : which == cudaDevAttrCooperativeLaunch ? 1
                                                   : 0;
  return next_status();
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* found, const void* address) {
  const auto* const byte = static_cast<const char*>(address);
  auto block = allocated.upper_bound(byte);
  const bool inside = block != allocated.begin() && (--block, byte < block->first + block->second);
  *found = {inside ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered, inside ? address : nullptr};
  return next_status();
}

cudaError_t cudaMallocAsync(void** address, std::size_t bytes, cudaStream_t /*stream*/) {
  if (next_status() != cudaSuccess) return cudaErrorMemoryAllocation;
  *address =
      std::memset(::operator new(bytes, alignment), 0xCD, std::min<std::size_t>(bytes, 1 << 20));
  allocated[static_cast<char*>(*address)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t /*stream*/) {
  const cudaError_t status = next_status();
  const int calls = std::exchange(calls_to_failure, -1);
  enqueue([=] {
    allocated.erase(static_cast<char*>(address));
    ::operator delete(address, alignment);
  });
  calls_to_failure = calls;
  return status;
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t /*stream*/) {
  return enqueue([=] { std::memset(to, value, bytes); });
}

/// With pageable memory on the host's side, CUDA's returns only when that side is done.
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  const cudaError_t status = cudaStreamSynchronize(stream);
  if (status == cudaSuccess) std::memcpy(to, from, bytes);
  return status;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return *stream = &only_stream, cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  if (only_stream.capture != nullptr) return cudaErrorStreamCaptureUnsupported;
  for (const auto& work : std::exchange(only_stream.waiting, {})) work();
  return next_status();
}

cudaError_t cudaStreamBeginCapture(cudaStream_t /*stream*/, cudaStreamCaptureMode /*mode*/) {
  return only_stream.capture = new emulated_stream, cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* graph) {
  return *graph = std::exchange(only_stream.capture, nullptr), cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* runnable, cudaGraph_t graph, unsigned /*flags*/) {
  return *runnable = new emulated_stream(*graph), cudaSuccess;
}

/// A graph frees its memory as it runs, so it runs only once.
cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t /*stream*/) {
  for (const auto& work : std::exchange(runnable->waiting, {})) enqueue(work);
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable) { return delete runnable, cudaSuccess; }

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return delete graph, cudaSuccess; }

// NOLINTEND(readability-identifier-naming)
