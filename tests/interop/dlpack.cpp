#include <guardiv/interop/dlpack.hpp>

#include "support/check.hpp"

using namespace test;

TEST_CASE("a DLPack tensor is seen at its offset, with or without strides") {
  float memory[] = {0, 1, 2, 3, 4, 5, 6, 7};
  std::int64_t shape[] = {2, 3};
  DLTensor given{memory, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, 8};
  CHECK(&gd::from_dlpack<float>(given)(1, 2) == memory + 7);
  std::int64_t strides[] = {-1, 2};
  given.strides = strides;
  CHECK(&gd::from_dlpack<const float>(given)(1, 2) == memory + 5);
  const DLTensor pairs{memory, {kDLCPU, 0}, 1, {kDLFloat, 32, 2}, shape, strides + 1, 0};
  CHECK(gd::from_dlpack<gd::float2>(pairs)(1) == gd::float2(4, 5));

  CHECK_THROWS_WITH(gd::from_dlpack<float>(pairs), ContainsSubstring("(2, 32, 2), not (2, 32, 1)"));
  CHECK_THROWS_AS(gd::from_dlpack<std::int32_t>(given), std::invalid_argument);
  given.byte_offset = 2;
  CHECK_THROWS_WITH(gd::from_dlpack<float>(given), ContainsSubstring("not aligned"));
  given.byte_offset = 0;
  given.data = nullptr;
  CHECK_THROWS_WITH(gd::from_dlpack<float>(given), ContainsSubstring("no memory"));
  given.device.device_type = kDLCUDA;
  CHECK_THROWS_WITH(gd::from_dlpack<float>(given), ContainsSubstring("not on the CPU"));
}

TEST_CASE("a tensor is handed to DLPack with no copy") {
  gd::tensor<gd::bfloat16> result({2, 3});
  const void* memory = result.data();
  DLManagedTensorVersioned* managed = gd::to_dlpack(std::move(result));
  const DLTensor& t = managed->dl_tensor;
  CHECK((t.data == memory && t.byte_offset == 0 && t.ndim == 2 && managed->version.major == 1));
  CHECK((t.shape[0] == 2 && t.shape[1] == 3 && t.strides[0] == 3 && t.strides[1] == 1));
  CHECK((t.dtype.code == kDLBfloat && t.dtype.bits == 16 && t.dtype.lanes == 1));
  managed->deleter(managed);
}

TEST_CASE("a versioned tensor is checked for its version, and is not written if it is read-only") {
  float memory[] = {0, 1};
  std::int64_t shape[] = {2};
  DLManagedTensorVersioned given{{DLPACK_MAJOR_VERSION, 0},
                                 nullptr,
                                 nullptr,
                                 0,
                                 {memory, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, shape, nullptr, 0}};
  CHECK(gd::from_dlpack<float>(given).data() == memory);
  given.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  CHECK(gd::from_dlpack<const float>(given).data() == memory);
  CHECK_THROWS_WITH(gd::from_dlpack<float>(given), ContainsSubstring("read-only"));
  ++given.version.major;
  CHECK_THROWS_WITH(gd::from_dlpack<const float>(given), ContainsSubstring("major version"));
}

TEST_CASE("the components of vectors are a last axis, both ways") {
  gd::tensor<gd::float3> points({4});
  points(2) = gd::float3(1, 2, 3);
  DLManagedTensor* managed = gd::to_dlpack<DLManagedTensor>(std::move(points));
  DLTensor& t = managed->dl_tensor;
  CHECK((t.ndim == 2 && t.shape[1] == 3 && t.strides[0] == 3 && t.dtype.lanes == 1));
  CHECK(gd::from_dlpack<const gd::float3>(t)(2) == gd::float3(1, 2, 3));
  CHECK(gd::from_dlpack<float>(t)(2, 1) == 2);
  CHECK_THROWS_WITH(gd::from_dlpack<gd::float2>(t), ContainsSubstring("last axis"));
  t.strides[0] = 2;
  CHECK_THROWS_WITH(gd::from_dlpack<gd::float3>(t), ContainsSubstring("whole vector"));
  managed->deleter(managed);
}

TEST_CASE("pinned and managed memory is read, and a tensor with no shape is refused") {
  float memory[] = {5};
  std::int64_t shape[] = {1};
  DLTensor given{memory, {kDLCUDAHost, 0}, 1, {kDLFloat, 32, 1}, shape, nullptr, 0};
  CHECK(gd::from_dlpack<float>(given)(0) == 5);
  given.device.device_type = kDLCUDAManaged;
  CHECK(gd::from_dlpack<float>(given)(0) == 5);
  given.shape = nullptr;
  CHECK_THROWS_WITH(gd::from_dlpack<float>(given), ContainsSubstring("no shape"));
}
