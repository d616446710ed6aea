// What dlpack_round_trip.py calls.

#include <guardiv/interop/dlpack.hpp>

/// Halves a tensor of floats in place, and gives its softmax along the last axis; or null if it is
/// refused.
extern "C" DLManagedTensorVersioned* halve_and_softmax(const DLManagedTensorVersioned* given) try {
  const gd::view<float> x = gd::from_dlpack<float>(*given);
  gd::divide(x, 2, x);
  return gd::to_dlpack(gd::softmax(x, gd::axes{-1}));
} catch (const std::invalid_argument&) {
  return nullptr;
}

extern "C" void* data_of(const DLManagedTensorVersioned* given) { return given->dl_tensor.data; }

/// The unit vectors of (n, 3) floats, which it only reads.
extern "C" DLManagedTensorVersioned* directions(const DLManagedTensorVersioned* given) {
  const auto points = gd::from_dlpack<const gd::float3>(*given);
  gd::tensor<gd::float3> result(points.shape());
  gd::normalize(gd::components(points), gd::axes{-1}, gd::components(result));
  return gd::to_dlpack(std::move(result));
}

/// With the older struct, which is the only one that JAX has.
extern "C" DLManagedTensor* softmax(const DLManagedTensor* given) {
  const auto x = gd::from_dlpack<const float>(given->dl_tensor);
  return gd::to_dlpack<DLManagedTensor>(gd::softmax(x, gd::axes{-1}));
}
