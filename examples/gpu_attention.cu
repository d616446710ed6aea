// The softmax of attention scores on a GPU, which has the bits that the processor gives.

#include <guardiv/gpu.hpp>

#include <cmath>
#include <cstdio>

int main() {
  constexpr int tokens = 512;
  float* memory = nullptr;
  if (cudaMallocManaged(&memory, 2 * tokens * tokens * sizeof(float)) != cudaSuccess) {
    std::puts("gpu_attention: no GPU");
    return 77;
  }
  const gd::view scores(memory, {tokens, tokens});
  const gd::view weights(memory + scores.size(), scores.shape());
  for (int i = 0; i < scores.size(); ++i) memory[i] = 40 * std::sin(static_cast<float>(i));
  const auto scaled = gd::lazy(scores) * 0.125F;
  const auto expected = gd::softmax(scaled, gd::axes{-1});

  gd::softmax(scaled, gd::axes{-1}, weights, gd::on_gpu{});
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;

  const float difference = gd::amax(abs(gd::lazy(weights) - expected));
  std::printf("the largest difference from the processor is %g\n", difference);
  return cudaFree(memory) == cudaSuccess && difference == 0 ? 0 : 1;
}
