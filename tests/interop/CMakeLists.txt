# guardiv_interop_test(<name> <libraries>...)
function(guardiv_interop_test name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}*.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support ${ARGN})
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ON)
  catch_discover_tests(${name}_tests)
endfunction()

guardiv_interop_test(eigen guardiv::eigen)

find_package(mdspan QUIET HINTS "${GUARDIV_CONDA_PREFIX}")
if(mdspan_FOUND)
  guardiv_interop_test(mdspan std::mdspan)
endif()

find_package(dlpack QUIET HINTS "${GUARDIV_CONDA_PREFIX}")
if(dlpack_FOUND)
  guardiv_interop_test(dlpack dlpack::dlpack)
endif()

# conda's xtensor would pin xsimd to 13.2, and Clang 14 cannot read it, so it is tested where installed.
find_package(xtensor 0.26 QUIET)
if(xtensor_FOUND)
  guardiv_interop_test(xtensor xtensor)
endif()

find_path(GUARDIV_ARMADILLO armadillo)
if(GUARDIV_ARMADILLO)
  guardiv_interop_test(armadillo)
endif()

option(GUARDIV_MPI "Build the MPI test" OFF)
if(GUARDIV_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  add_executable(mpi_tests mpi.cpp)
  target_link_libraries(mpi_tests PRIVATE guardiv_development MPI::MPI_CXX)
  foreach(ranks 1 2 3 4)
    add_test(NAME "${ranks} MPI ranks give the bits of one process"
             COMMAND "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:mpi_tests>)
  endforeach()
endif()

if(GUARDIV_CUDA)
  guardiv_cuda_program(cuda_tests cuda.cu)

  add_executable(cuda_host cuda_host.cu)
  target_link_libraries(cuda_host PRIVATE guardiv::openmp)
  target_compile_options(cuda_host PRIVATE -std=c++20 --Werror=all-warnings)
  add_test(NAME "array functions work in the host code of a CUDA file" COMMAND cuda_host)

  add_test(NAME "nvcc's fast math leaves divisions correctly rounded"
           COMMAND "${CMAKE_COMMAND}" -D "NVCC=${CMAKE_CUDA_COMPILER}" -D "ROOT=${PROJECT_SOURCE_DIR}"
                   -P "${CMAKE_CURRENT_LIST_DIR}/cuda_fast_math.cmake")
endif()
