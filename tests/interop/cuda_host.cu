// The array functions in the host code of a file that also has device code.

#include <guardiv/guardiv.hpp>
#include <guardiv/interop/cuda.hpp>

__global__ void halve(float* x) { *x = gd::divide(*x, 2, gd::guard{}); }

int main() {
  gd::tensor<float> a({5, 21});
  gd::fill(a, 6);
  const std::vector<__half> b(21, __half(4));
  gd::divide(a, b, a, gd::checked{});
  gd::filter(a, gd::axes{1}, {1, 2, 1}, a);
  gd::tensor<float> gradient({21});
  gd::divide_backward(1, a, b, gd::none, gradient);
  a(2, 3) = 3;
  const bool right = gd::mean(a, gd::axes{1})(0) == 1.5 && gd::argmax(a) == 45 &&
                     gd::sum(a, gd::exact, gd::parallel{}) == 159 &&
                     gd::variance(a, gd::axes{0})(0) == 0 && gd::median(a, gd::axes{0})(3) == 1.5 &&
                     gd::normalize(a, gd::by::max)(0, 0) == 0.5 && gradient(0) == -7.5 / 16 &&
                     gd::divide(std::vector<short>(40, 7), 2)(39) == 3 && gd::prod(b) == 0x1p42;
  return right ? 0 : 1;
}
