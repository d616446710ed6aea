#pragma once

#include <guardiv/cpu/dispatch.hpp>

namespace guardiv::inline GUARDIV_ABI {

/// The instruction set that this file's array functions run on: "scalar", "sse2", "sse4.2", "avx2",
/// "avx512" or "neon".
[[nodiscard]] inline const char* active_isa() {
  const int level = detail::dispatch_level();
  return level == 4 ? "avx512" : level == 3 ? "avx2" : detail::native_isa;
}

}  // namespace guardiv::inline GUARDIV_ABI
