#pragma once

// DLPack, by which the tensors of NumPy, PyTorch and JAX reach C++ and go back with no copy.

#include <guardiv/guardiv.hpp>

#include <dlpack/dlpack.h>

namespace guardiv {

namespace detail::inline GUARDIV_ABI {

/// The type of an element, or of a small vector, whose components are DLPack's lanes.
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
  return {static_cast<std::uint8_t>(code), 8 * sizeof(scalar_t<T>), greater(components_of<T>, 1)};
}

/// Keeps a tensor, and the shape and strides that describe it, until its consumer is done.
template <class T>
struct dlpack_owner {
  tensor<T> values;
  dims shape = values.shape();
  dims strides = values.view().strides();
  DLManagedTensorVersioned managed = {};
};

template <class T>
concept dlpack_item = item<T> || std::same_as < std::remove_const_t<T>,
bool > ;

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// A view of the tensor's own memory. `T` is its element type, or a small vector if it has several
/// lanes, and is const for memory that must not be written. Another type, or memory that the
/// processor cannot read, throws `std::invalid_argument`.
template <detail::dlpack_item T>
[[nodiscard]] view<T> from_dlpack(const DLTensor& given) {
  using namespace detail;
  const auto refuse = [](const auto&... why) {
    fail<std::invalid_argument>("from_dlpack", why...);
  };
  if (given.device.device_type != kDLCPU)
    refuse("the tensor is on a device of type ", std::int64_t{given.device.device_type},
           ", not on the CPU");
  const DLDataType type = dlpack_type<std::remove_const_t<T>>();
  if (given.dtype.code != type.code || given.dtype.bits != type.bits ||
      given.dtype.lanes != type.lanes)
    refuse("the tensor's type has (code, bits, lanes) = ",
           dims{given.dtype.code, given.dtype.bits, given.dtype.lanes}, ", not ",
           dims{type.code, type.bits, type.lanes});
  if (given.ndim < 0 || given.ndim > max_rank)
    refuse("a tensor has 0 to 16 axes, not ", given.ndim);
  const auto address =
      static_cast<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(given.data) + given.byte_offset);
  if (address % alignof(T) != 0) refuse("the tensor's memory is not aligned for its type");
  const auto each_axis = [&](const std::int64_t* numbers) {
    dims result;
    for (int axis = 0; axis < given.ndim; ++axis) result.push_back(numbers[axis]);
    return result;
  };
  const dims shape = each_axis(given.shape);
  bool empty = false;
  for (const std::int64_t extent : shape) empty = empty || extent == 0;
  if (given.data == nullptr && !empty) refuse("the tensor has elements, but no memory");
  T* const data = bit_cast<T*>(address);
  if (given.strides == nullptr) return view<T>(data, shape);
  return view<T>(data, shape, each_axis(given.strides));
}

/// Hands a tensor's memory over. Whoever ends up with the result calls its `deleter`, once.
template <detail::dlpack_item T>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack(tensor<T>&& values) {
  using owner = detail::dlpack_owner<T>;
  auto* const kept = new owner{static_cast<tensor<T>&&>(values)};
  DLManagedTensorVersioned& managed = kept->managed;
  managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  managed.manager_ctx = kept;
  managed.deleter = [](DLManagedTensorVersioned* self) {
    delete static_cast<owner*>(self->manager_ctx);
  };
  managed.dl_tensor = {kept->values.size() == 0 ? nullptr : kept->values.data(),
                       {kDLCPU, 0},
                       kept->shape.size(),
                       detail::dlpack_type<T>(),
                       &kept->shape[0],
                       &kept->strides[0],
                       0};
  return &managed;
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
