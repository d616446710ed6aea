#include "machine.hpp"

#include <guardiv/array/tensor.hpp>

#include <xsimd/xsimd.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>

namespace bench {
namespace {

using floats = xsimd::batch<float>;

double best_seconds(const work& run) {
  const int calls = calls_per_turn(run);
  std::vector<double> times(9);
  for (double& time : times) time = seconds_per_call(run, calls);
  return best(times);
}

/// Reads `count` floats as this many distant streams.
void read_all(const float* data, std::int64_t count, std::int64_t streams) {
  constexpr std::int64_t step = 8 * floats::size;
  const std::int64_t part = count / streams / step * step;
  floats seen[8] = {0, 0, 0, 0, 0, 0, 0, 0};
  for (std::int64_t i = 0; i < part; i += step) {
    for (const float* from = data + i; from < data + streams * part; from += part) {
      for (std::size_t k = 0; k < 8; ++k)
        seen[k] |= floats::load_unaligned(from + k * floats::size);
    }
  }
  keep(xsimd::reduce_add(seen[0] | seen[1] | seen[2] | seen[3] | seen[4] | seen[5] | seen[6] |
                         seen[7]));
}

}  // namespace

double seconds_per_call(const work& run, int calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) {
    run();
    benchmark::ClobberMemory();
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

int calls_per_turn(const work& run) {
  run();
  return static_cast<int>(1e-3 / seconds_per_call(run, 1)) + 1;
}

double best(const std::vector<double>& times) {
  return *std::min_element(times.begin(), times.end());
}

double limit_in_seconds(const effort& needed) {
  const std::int64_t written = needed.bytes_written / 4;
  const std::int64_t read = std::max(needed.bytes_read / 4, written);
  const gd::tensor<float> from({read});
  gd::tensor<float> to({written});
  double memory = INFINITY;
  for (const std::int64_t streams : {1, 2, 4, 8}) {
    memory = std::min(memory, best_seconds([&] {
                        std::copy_n(from.data(), written, to.data());
                        read_all(from.data() + written, read - written, streams);
                      }));
  }
  std::vector<float> values(2048, 1);
  const double division = best_seconds([&values, by = 1 + memory] {
    for (float& x : values) x = static_cast<float>(by) / x;
  });
  return std::max(memory, division * static_cast<double>(needed.divisions) / 2048);
}

}  // namespace bench
