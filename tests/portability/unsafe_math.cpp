// An exact sum that a compiler which reorders additions would get wrong.

#include <guardiv/ops/sum.hpp>

#include <vector>

int main() {
  std::vector<double> x{0.1};
  for (int i = 0; i < 2000; ++i) x.push_back((i < 1000 ? 1 : -1) * (1e6 + i % 1000));
  return gd::sum(x, gd::exact) == 0.1 ? 0 : 1;
}
