#pragma once

#include <cuda_runtime.h>

namespace cooperative_groups {

struct this_grid {
  static void sync() { emulation::grid_barrier(); }
};

}  // namespace cooperative_groups
