// The default xsimd batch, whichever architecture the flags make that.

#include <guardiv/simd/batch.hpp>

int main(int argc, char** /*argv*/) {
  const xsimd::batch<float> six(6);
  const xsimd::batch<float> zero(static_cast<float>(argc - 1));
  const bool right = all(gd::divide(six, 4) == 1.5F) &&
                     all(gd::divide(six, zero, gd::guard{0, 7}) == 7.0F) &&
                     all(gd::divide(xsimd::batch<int>(7), 2) == 3);
  return right ? 0 : 1;
}
