#include <guardiv/ops/active_isa.hpp>

#include <string_view>

float mean_of_ramp(int length);

int main() {
#if defined(__x86_64__)
  // With no flags, only dispatch gets past SSE2.
  if (__builtin_cpu_supports("avx2") && std::string_view(gd::active_isa()) == "sse2") return 1;
#endif
  return mean_of_ramp(1001) == 500 ? 0 : 1;
}
