# How this repository builds its own programs. None of it reaches a consumer.

option(GUARDIV_HOST_AVX2 "Build tests, examples and benchmarks for AVX2 if this processor has it" OFF)
option(GUARDIV_WERROR "Make warnings in tests, examples and benchmarks errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(guardiv_warnings -Wall -Wextra -Wconversion)
if(GUARDIV_WERROR)
  list(APPEND guardiv_warnings -Werror)
endif()

set(guardiv_host_flags "")
if(GUARDIV_HOST_AVX2)
  include(CheckCXXSourceRuns)
  check_cxx_source_runs([[
    int main() {
      return !(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
               __builtin_cpu_supports("bmi2"));
    }]] GUARDIV_HOST_HAS_AVX2)
  if(GUARDIV_HOST_HAS_AVX2)
    set(guardiv_host_flags -march=x86-64-v3)
  endif()
endif()

add_library(guardiv_development INTERFACE)
target_link_libraries(guardiv_development INTERFACE guardiv::guardiv)
target_compile_options(guardiv_development INTERFACE
                       "$<$<COMPILE_LANGUAGE:CXX>:${guardiv_warnings};${guardiv_host_flags}>")

option(GUARDIV_CUDA "Build the CUDA tests, examples and benchmark" OFF)
if(GUARDIV_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 90)
  endif()
  set(CMAKE_CUDA_FLAGS_RELEASE "")  # nvcc optimises device code anyway, and the host side is slow to.
  enable_language(CUDA)
endif()

# guardiv_gpu_program(<name> <sources>...) builds a program of guardiv/gpu.hpp, which needs no xsimd.
function(guardiv_gpu_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/include")
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20 --Werror=all-warnings>)
endfunction()

# Builds a Thrust program twice, and runs both as tests: on the host, and on a GPU if there is one.
# Only guardiv's headers are on the path, since device code must not need xsimd.
function(guardiv_cuda_program name source)
  foreach(system CPP CUDA)
    add_executable(${name}_${system} ${source})
    target_include_directories(${name}_${system} PRIVATE "${PROJECT_SOURCE_DIR}/include")
    target_compile_definitions(${name}_${system} PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_${system})
    target_compile_options(${name}_${system} PRIVATE -std=c++20 --Werror=all-warnings )
    add_test(NAME "${name} on Thrust's ${system} system" COMMAND ${name}_${system})
    set_tests_properties("${name} on Thrust's ${system} system" PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endfunction()
