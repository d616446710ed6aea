// What dlpack_round_trip.py calls.

#include <guardiv/interop/dlpack.hpp>

/// Halves a tensor of floats in place, and gives its softmax along the last axis; or null if it is
/// refused.
extern "C" DLManagedTensorVersioned* halve_and_softmax(const DLManagedTensorVersioned* given) try {
  const gd::view<float> x = gd::from_dlpack<float>(given->dl_tensor);
  gd::divide(x, 2, x);
  return gd::to_dlpack(gd::softmax(x, gd::axes{-1}));
} catch (const std::invalid_argument&) {
  return nullptr;
}

extern "C" void* data_of(const DLManagedTensorVersioned* given) { return given->dl_tensor.data; }
