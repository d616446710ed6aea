// guardiv on a GPU, beside a copy from device to device and CUB. It prints a table, to which
// pytorch.py adds PyTorch.

#include <guardiv/gpu.hpp>

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <functional>
#include <string>

namespace {

using work = std::function<void()>;

/// Far more than any cache holds.
constexpr int elements = 1 << 28;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

template <class T>
__global__ void scramble(T* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = T(static_cast<float>(i * 2654435761U >> 8) * 0x1p-22F - 2);
}

/// Three arrays of numbers from -2 to 2.
template <class T>
struct arrays {
  arrays() {
    check(cudaMalloc(&data, 3 * sizeof(T) * elements));
    scramble<<<3 * (elements / 256), 256>>>(data);
    check(cudaGetLastError());
  }
  arrays(const arrays&) = delete;
  ~arrays() { check(cudaFree(data)); }

  T* data = nullptr;
};

/// The least time of each in microseconds. They take turns.
std::vector<float> race(const std::vector<work>& all) {
  cudaEvent_t start = nullptr, stop = nullptr;
  check(cudaEventCreate(&start)), check(cudaEventCreate(&stop));
  std::vector<float> best(all.size(), INFINITY);
  for (int turn = 0; turn < 15; ++turn) {
    for (std::size_t k = 0; k < all.size(); ++k) {
      constexpr int calls = 4;
      check(cudaEventRecord(start));
      for (int i = 0; i < calls; ++i) all[k]();
      check(cudaEventRecord(stop)), check(cudaEventSynchronize(stop));
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, start, stop));
      best[k] = std::min(best[k], milliseconds * 1000 / calls);
    }
  }
  check(cudaEventDestroy(start)), check(cudaEventDestroy(stop));
  return best;
}

struct row_start {
  int columns;

  __host__ __device__ int operator()(int row) const { return row * columns; }
};

template <class T>
struct contest {
  contest(const arrays<T>& memory, const char* name, int columns)
      : x(memory.data, {elements / columns, columns}),
        y(memory.data + elements, x.shape()),
        out(y.data() + elements, x.shape()),
        gain(y.data(), {columns}),
        type(name) {}

  /// `moved` is how many whole arrays the work reads or writes.
  void run(const char* name, int moved, const work& ours, const work& cub = nullptr) const {
    std::vector<work> all{ours, [&] {
                            check(cudaMemcpyAsync(out.data(), x.data(), x.size() * sizeof(T),
                                                  cudaMemcpyDeviceToDevice));
                          }};
    if (cub) all.push_back(cub);
    const std::vector<float> times = race(all);
    std::printf("| %s | %s | %d | %d | %.0f | %.0f%% | %s |\n", name, type,
                static_cast<int>(x.shape()[0]), static_cast<int>(x.shape()[1]), times[0],
                100 * times[1] / 2 * moved / times[0],
                cub ? std::to_string(std::lround(times[2])).c_str() : "");
  }

  gd::view<T> x, y, out, gain;
  const char* type;
};

const gd::on_gpu gpu{};
const gd::axes last{-1};

template <class T>
void race_layers(const char* type) {
  const arrays<T> memory;
  for (const int columns : {64, 128, 256, 384, 1024, 4096, 16384}) {
    const contest<T> c(memory, type, columns);
    c.run("layer_norm", 2,
          [&] { gd::layer_norm(c.x, last, c.out, gd::affine(c.gain, c.gain), gpu); });
    c.run("rms_norm", 2, [&] { gd::rms_norm(c.x, last, c.out, gd::affine(c.gain), gpu); });
    c.run("softmax", 2, [&] { gd::softmax(c.x, last, c.out, gpu); });
  }
}

void race_sums_and_division() {
  const arrays<float> memory;
  const contest<float> c(memory, "float32", 8192);
  const int rows = static_cast<int>(c.x.shape()[0]);
  const auto sums = [&](int count) { return gd::view(c.out.data(), {count}); };
  const auto starts =
      thrust::make_transform_iterator(thrust::make_counting_iterator(0), row_start{8192});
  // `y` is room enough for CUB.
  std::size_t room = elements;
  c.run("divide", 3, [&] { gd::divide(c.x, c.y, c.out, gd::guard{1e-3}, gpu); });
  c.run(
      "sum_of_all", 1,
      [&] {
        gd::sum(c.x.reshape({1, elements}), last, sums(1), gpu);
      },
      [&] { check(cub::DeviceReduce::Sum(c.y.data(), room, c.x.data(), c.out.data(), elements)); });
  c.run(
      "sum_of_rows", 1, [&] { gd::sum(c.x, last, sums(rows), gpu); },
      [&] {
        check(cub::DeviceSegmentedReduce::Sum(c.y.data(), room, c.x.data(), c.out.data(), rows,
                                              starts, starts + 1));
      });
  c.run("sum_of_columns", 1, [&] { gd::sum(c.x, gd::axes{0}, sums(8192), gpu); });
}

}  // namespace

int main() {
  cudaDeviceProp device{};
  check(cudaGetDeviceProperties(&device, 0));
  std::printf("%s. Times are in microseconds.\n\n", device.name);
  std::puts("| Case | Type | Rows | Columns | guardiv | Of a copy's rate | CUB |");
  std::puts("| --- | --- | --- | --- | --- | --- | --- |");
  race_sums_and_division();
  race_layers<float>("float32");
  race_layers<gd::bfloat16>("bfloat16");
}
