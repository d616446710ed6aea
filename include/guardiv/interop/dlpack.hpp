#pragma once

// DLPack, by which the tensors of NumPy, PyTorch and JAX reach C++ and go back with no copy.

#include <guardiv/guardiv.hpp>

#include <dlpack/dlpack.h>

namespace guardiv {

namespace detail::inline GUARDIV_ABI {

/// The type of an element, or of a small vector's components.
template <class T>
constexpr DLDataType dlpack_type() {
  const auto code = [] {
    if constexpr (std::same_as<T, bool>) {
      return kDLBool;
    } else {
      using N = canonical_t<scalar_t<T>>;
      if (std::same_as<N, bfloat16>) return kDLBfloat;
      if (std::same_as<N, float8_e4m3>) return kDLFloat8_e4m3fn;
      if (std::same_as<N, float8_e5m2>) return kDLFloat8_e5m2;
      return floating<N> ? kDLFloat : std::is_signed_v<N> ? kDLInt : kDLUInt;
    }
  }();
  return {static_cast<std::uint8_t>(code), 8 * sizeof(scalar_t<T>), 1};
}

/// Keeps a tensor, and the shape and strides that describe it, until its consumer is done.
template <class T, class Managed>
struct dlpack_owner {
  tensor<T> values;
  layout numbers = {};
  Managed managed = {};
};

template <class T>
concept dlpack_item = item<T> || std::same_as < std::remove_const_t<T>,
bool > ;

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// A view of the tensor's own memory. `T` is its element type, or a small vector of its lanes or of
/// its last axis, and is const for memory that must not be written. Another type, or memory that
/// the processor cannot read, throws `std::invalid_argument`.
template <detail::dlpack_item T>
[[nodiscard]] view<T> from_dlpack(const DLTensor& given) {
  using namespace detail;
  const auto refuse = [](const auto&... why) {
    fail<std::invalid_argument>("from_dlpack", why...);
  };
  const DLDeviceType device = given.device.device_type;
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLCUDAManaged &&
      device != kDLROCMHost)
    refuse("the tensor is on a device of type ", std::int64_t{device}, ", not on the CPU");
  const DLDataType type = dlpack_type<std::remove_const_t<T>>();
  constexpr int lanes = greater(components_of<std::remove_const_t<T>>, 1);
  if (given.dtype.code != type.code || given.dtype.bits != type.bits ||
      (given.dtype.lanes != lanes && given.dtype.lanes != 1))
    refuse("the tensor's type has (code, bits, lanes) = ",
           dims{given.dtype.code, given.dtype.bits, given.dtype.lanes}, ", not ",
           dims{type.code, type.bits, lanes});
  // Whether the last axis is that of the components.
  const bool spread = given.dtype.lanes != lanes;
  const int rank = given.ndim - (spread ? 1 : 0);
  if (given.ndim < 0 || rank > max_rank) refuse("a tensor has 0 to 16 axes, not ", given.ndim);
  if (given.shape == nullptr && given.ndim > 0) refuse("the tensor has axes, but no shape");
  if (spread && (rank < 0 || given.shape[rank] != lanes))
    refuse("the last axis must be the ", lanes, " components of a vector");
  const auto address =
      static_cast<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(given.data) + given.byte_offset);
  if (address % alignof(T) != 0) refuse("the tensor's memory is not aligned for its type");
  const auto each_axis = [&](const std::int64_t* numbers) {
    dims result;
    for (int axis = 0; axis < rank; ++axis) result.push_back(numbers[axis]);
    return result;
  };
  const dims shape = each_axis(given.shape);
  bool empty = false;
  for (const std::int64_t extent : shape) empty = empty || extent == 0;
  if (given.data == nullptr && !empty) refuse("the tensor has elements, but no memory");
  T* const data = bit_cast<T*>(address);
  if (given.strides == nullptr) return view<T>(data, shape);
  dims strides = each_axis(given.strides);
  bool whole = !spread || given.strides[rank] == 1;
  for (int axis = 0; spread && axis < rank; ++axis) {
    whole = whole && (strides[axis] % lanes == 0 || shape[axis] == 1);
    strides[axis] /= lanes;
  }
  if (!whole && !empty) refuse("the strides do not step from one whole vector to another");
  return view<T>(data, shape, strides);
}

/// The same, but another major version is refused, and so is a `T` that is not const for memory
/// that is marked read-only.
template <detail::dlpack_item T>
[[nodiscard]] view<T> from_dlpack(const DLManagedTensorVersioned& given) {
  if (given.version.major != DLPACK_MAJOR_VERSION) {
    detail::fail<std::invalid_argument>("from_dlpack", "the tensor has major version ",
                                        given.version.major, ", not ", DLPACK_MAJOR_VERSION);
  }
  if (!std::is_const_v<T> && (given.flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0)
    detail::fail<std::invalid_argument>("from_dlpack",
                                        "the tensor is read-only, so ask for const elements");
  return from_dlpack<T>(given.dl_tensor);
}

/// Hands a tensor's memory over, with the components of vectors as a last axis. Whoever ends up
/// with the result calls its `deleter`, once. JAX takes only a `DLManagedTensor`.
template <class Managed = DLManagedTensorVersioned, detail::dlpack_item T>
requires std::same_as<Managed, DLManagedTensorVersioned> || std::same_as<Managed, DLManagedTensor>
[[nodiscard]] Managed* to_dlpack(tensor<T>&& values) {
  using owner = detail::dlpack_owner<T, Managed>;
  dims shape = values.shape();
  if (detail::components_of<T> != 0) shape.push_back(detail::components_of<T>);
  const detail::layout numbers = detail::row_major("to_dlpack", shape, 1);
  auto* const kept = new owner{static_cast<tensor<T>&&>(values), numbers};
  Managed& managed = kept->managed;
  if constexpr (requires { managed.version; })
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  managed.manager_ctx = kept;
  managed.deleter = [](Managed* self) { delete static_cast<owner*>(self->manager_ctx); };
  managed.dl_tensor = {kept->values.size() == 0 ? nullptr : kept->values.data(),
                       {kDLCPU, 0},
                       shape.size(),
                       detail::dlpack_type<T>(),
                       &kept->numbers.shape[0],
                       &kept->numbers.strides[0],
                       0};
  return &managed;
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
