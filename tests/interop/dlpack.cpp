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
