#pragma once

#include <guardiv/array/layout.hpp>

#include <cuda_runtime.h>

#include <exception>

// All of CUDA that the host calls. Each result is checked.

namespace guardiv {

/// An array that the device cannot reach, or an error of CUDA's.
class device_error : public std::runtime_error {
 public:
  GUARDIV_HOST_INLINE explicit device_error(const char* what) : std::runtime_error(what) {}
};

}  // namespace guardiv

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// The shape of a launch.
struct grid {
  std::int64_t blocks;
  int threads;
  int shared_bytes;
  bool cooperative;
};

/// A stream of the current device, in a call of one public function.
struct queue {
  const char* function;
  cudaStream_t stream;

  void check(cudaError_t status, const char* call) const {
    if (status != cudaSuccess)
      fail<device_error>(function, call, " gave ", cudaGetErrorName(status), ": ",
                         cudaGetErrorString(status));
  }

  [[nodiscard]] int attribute(cudaDeviceAttr which) const {
    int device = 0, value = 0;
    check(cudaGetDevice(&device), "cudaGetDevice");
    check(cudaDeviceGetAttribute(&value, which, device), "cudaDeviceGetAttribute");
    return value;
  }

  [[nodiscard]] bool reaches(const void* address) const {
    cudaPointerAttributes found{};
    check(cudaPointerGetAttributes(&found, address), "cudaPointerGetAttributes");
    if (found.type == cudaMemoryTypeUnregistered)
      return attribute(cudaDevAttrPageableMemoryAccess) != 0;
    return found.devicePointer == address;
  }

  /// How many thread blocks of a kernel the device runs at once.
  template <class Job>
  [[nodiscard]] int capacity(void (*kernel)(Job), const grid& shape) const {
    int each = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
              &each, kernel, shape.threads, static_cast<std::size_t>(shape.shared_bytes)),
          "cudaOccupancyMaxActiveBlocksPerMultiprocessor");
    return each * attribute(cudaDevAttrMultiProcessorCount);
  }

  template <class Job>
  void launch(void (*kernel)(Job), const grid& shape, const Job& job) const {
    if (!holds<int>(shape.blocks))
      fail<device_error>(function, shape.blocks, " thread blocks are more than one launch takes");
    cudaLaunchAttribute together{};
    together.id = cudaLaunchAttributeCooperative, together.val.cooperative = 1;
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(shape.blocks));
    config.blockDim = dim3(static_cast<unsigned>(shape.threads));
    config.dynamicSmemBytes = static_cast<std::size_t>(shape.shared_bytes);
    config.stream = stream, config.attrs = &together, config.numAttrs = shape.cooperative ? 1 : 0;
    check(cudaLaunchKernelEx(&config, kernel, job), "cudaLaunchKernelEx");
  }

  void set_bytes(void* to, int value, std::int64_t bytes) const {
    check(cudaMemsetAsync(to, value, static_cast<std::size_t>(bytes), stream), "cudaMemsetAsync");
  }

  /// Copies to the host, and waits for that.
  void fetch(void* to, const void* from, std::int64_t bytes) const {
    check(
        cudaMemcpyAsync(to, from, static_cast<std::size_t>(bytes), cudaMemcpyDeviceToHost, stream),
        "cudaMemcpyAsync");
    check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
  }
};

/// Memory from the stream's pool, for the work that is queued while this lives.
class pool_memory {
 public:
  /// With no bytes it takes none.
  pool_memory(const queue& on, std::int64_t bytes) : on_(on) {
    if (bytes > 0)
      on.check(cudaMallocAsync(&data_, static_cast<std::size_t>(bytes), on.stream),
               "cudaMallocAsync");
  }
  pool_memory(const pool_memory&) = delete;
  pool_memory& operator=(const pool_memory&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): only while no other error is on its way.
  ~pool_memory() noexcept(false) {
    const cudaError_t status = data_ == nullptr ? cudaSuccess : cudaFreeAsync(data_, on_.stream);
    if (std::uncaught_exceptions() == errors_) on_.check(status, "cudaFreeAsync");
  }

  template <class T = std::byte>
  [[nodiscard]] T* get() const {
    return static_cast<T*>(data_);
  }

 private:
  queue on_;
  void* data_ = nullptr;
  int errors_ = std::uncaught_exceptions();
};

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
