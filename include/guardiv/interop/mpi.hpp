#pragma once

#include <guardiv/guardiv.hpp>

#include <mpi.h>

// Sums and means over ranks with the bits that one process would get. All ranks must share one
// layout of numbers, as those of one build do.

namespace guardiv {
namespace detail {

GUARDIV_HOST_INLINE void check_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  MPI_Error_string(status, text, &length);
  fail<std::runtime_error>("mpi", static_cast<const char*>(text));
}

}  // namespace detail

/// The datatype of an `exact_sum<T>`, and the operation that merges two, for `MPI_Allreduce` and
/// its like. Make it after `MPI_Init`.
template <detail::floating T>
class mpi_exact_sum {
 public:
  GUARDIV_HOST_INLINE mpi_exact_sum() : mpi_exact_sum(MPI_DATATYPE_NULL) {
    detail::check_mpi(MPI_Type_contiguous(sizeof(exact_sum<T>), MPI_BYTE, &datatype_));
    detail::check_mpi(MPI_Type_commit(&datatype_));
    detail::check_mpi(MPI_Op_create(&merge, 1, &op_));
  }

  mpi_exact_sum(const mpi_exact_sum&) = delete;
  mpi_exact_sum& operator=(const mpi_exact_sum&) = delete;

  GUARDIV_HOST_INLINE ~mpi_exact_sum() {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized == 0 && op_ != MPI_OP_NULL) MPI_Op_free(&op_);
    if (finalized == 0 && datatype_ != MPI_DATATYPE_NULL) MPI_Type_free(&datatype_);
  }

  [[nodiscard]] GUARDIV_HOST_INLINE MPI_Datatype datatype() const { return datatype_; }
  [[nodiscard]] GUARDIV_HOST_INLINE MPI_Op op() const { return op_; }

 private:
  // Delegating to this makes the destructor run if a later step throws.
  GUARDIV_HOST_INLINE explicit mpi_exact_sum(MPI_Datatype none) : datatype_(none) {}

  // NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature.
  GUARDIV_TAGGED static void merge(void* in, void* in_out, int* count, MPI_Datatype* /*datatype*/) {
    for (std::size_t i = 0; i < static_cast<std::size_t>(*count); ++i) {
      // MPI's buffers of bytes need not be aligned.
      std::byte* place = detail::as_bytes(in_out) + i * sizeof(exact_sum<T>);
      auto sum = detail::read<exact_sum<T>>(place);
      sum.merge(detail::read<exact_sum<T>>(detail::as_bytes(in) + i * sizeof(exact_sum<T>)));
      detail::write(place, sum);
    }
  }

  MPI_Datatype datatype_;
  MPI_Op op_ = MPI_OP_NULL;
};

inline namespace GUARDIV_ABI {

/// The exact sum of every rank's elements, on every rank. Ask it for its `value()` or its `mean()`.
/// It is collective, and a rank may have no elements.
template <array_like X>
requires detail::floating<detail::item_t<const X>>
[[nodiscard]] auto mpi_sum(const X& x, MPI_Comm communicator) {
  using T = detail::item_t<const X>;
  int between_groups = 0;
  detail::check_mpi(MPI_Comm_test_inter(communicator, &between_groups));
  if (between_groups != 0) {
    detail::fail<std::invalid_argument>(
        "mpi_sum", "an intercommunicator has two groups, so join them with MPI_Intercomm_merge");
  }
  const auto local = detail::operand_of(x);
  const detail::own_nest<1> nest(local.shape, {&local});
  exact_sum<T> sum;
  nest.for_each_run(0, nest.steps(), [&](std::int64_t step, std::int64_t length) {
    sum.add(reinterpret_cast<const T*>(local.data + nest.offset(nest.strides(0), step)), length,
            *nest.strides(0) / local.element_size);
  });
  const mpi_exact_sum<T> handles;
  detail::check_mpi(
      MPI_Allreduce(MPI_IN_PLACE, &sum, 1, handles.datatype(), handles.op(), communicator));
  return sum;
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
