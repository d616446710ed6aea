#pragma once

#include <guardiv/kernel/tile.hpp>
#include <guardiv/simd/processor.hpp>

#if GUARDIV_DISPATCHES
#include <guardiv/kernel/catalogue.hpp>
#endif

namespace guardiv::detail {

/// The catalogue, as built for one instruction set.
struct kernel_set {
  const char* isa;
  const kernel* kernels;
};

// Defined by guardiv::dispatch.
extern const kernel_set kernels_for_level_3;
extern const kernel_set kernels_for_level_4;

inline namespace GUARDIV_ABI {

/// The best that this processor runs, with no kernels if that is this file's own instruction set.
inline const kernel_set& active_kernels() {
  static constexpr kernel_set own{native_isa, nullptr};
#if GUARDIV_DISPATCHES
  static const kernel_set& best = x86_level() == 4   ? kernels_for_level_4
                                  : x86_level() == 3 ? kernels_for_level_3
                                                     : own;
  return best;
#else
  return own;
#endif
}

/// The best build of a kernel that this program can run.
template <class Kernel>
kernel kernel_for() {
#if defined(__CUDA_ARCH__)
  // nvcc reads host code again when it compiles for the device, and would refuse its vectors there.
  return nullptr;
#else
#if GUARDIV_DISPATCHES
  constexpr int index = catalogue::index_of<Kernel>();
  if constexpr (index >= 0) {
    if (const kernel* kernels = active_kernels().kernels) return kernels[index];
  }
#endif
  return &Kernel::template run<native_arch>;
#endif
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv::detail
