// guardiv on a GPU, beside a copy from device to device and CUB. It prints a table, to which
// pytorch.py adds PyTorch.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "race.hpp"

namespace bench {
namespace {

/// The least time of each in microseconds. They take turns.
std::vector<float> race(const std::vector<work>& all) {
  cudaEvent_t start = nullptr, stop = nullptr;
  check(cudaEventCreate(&start)), check(cudaEventCreate(&stop));
  std::vector<float> best(all.size(), INFINITY);
  for (int turn = 0; turn < 7; ++turn) {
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

std::string listed(const gd::dims& numbers, const char* between) {
  std::string text;
  for (const std::int64_t n : numbers) text += (text.empty() ? "" : between) + std::to_string(n);
  return text;
}

}  // namespace

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

void* array(int number) {
  static std::byte* const memory = [] {
    std::byte* all = nullptr;
    check(cudaMalloc(&all, 3 * most_bytes));
    return all;
  }();
  return memory + number * most_bytes;
}

void problem::run(const char* name, double moved, const work& ours, const work& cub) const {
  const work copy = [] {
    check(cudaMemcpyAsync(array(2), array(0), most_bytes, cudaMemcpyDeviceToDevice));
  };
  const std::vector<float> times = cub ? race({ours, copy, cub}) : race({ours, copy});
  const double share =
      moved * static_cast<double>(bytes) / times[0] / (2.0 * most_bytes / times[1]);
  std::printf("| %s | %s | %s | %s | %.0f | %.0f%% | %s |\n", name, type,
              listed(shape, " × ").c_str(), listed(along, ", ").c_str(), times[0], 100 * share,
              cub ? std::to_string(std::lround(times[2])).c_str() : "");
}

}  // namespace bench

int main() {
  cudaDeviceProp device{};
  bench::check(cudaGetDeviceProperties(&device, 0));
  std::printf("%s. Times are in microseconds.\n\n", device.name);
  std::puts("| Case | Type | Shape | Axes | guardiv | Of a copy's rate | CUB |");
  std::puts("| --- | --- | --- | --- | --- | --- | --- |");
  bench::race_maps();
  bench::race_folds();
  bench::race_layers();
  bench::race_rows();
}
