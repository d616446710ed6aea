cmake_minimum_required(VERSION 3.22...3.25)

file(STRINGS include/guardiv/core/version.hpp guardiv_version REGEX "^#define GUARDIV_VERSION_")
list(TRANSFORM guardiv_version REPLACE "^.* " "")
list(JOIN guardiv_version "." guardiv_version)
project(guardiv VERSION ${guardiv_version} LANGUAGES CXX
        DESCRIPTION "Guarded division and averaging at vector speed")

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  option(GUARDIV_BUILD_EXAMPLES "Build the examples" ${BUILD_TESTING})
  option(GUARDIV_BUILD_BENCHMARKS "Build the benchmarks" OFF)
endif()
option(GUARDIV_INSTALL "Add guardiv's install rules" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
guardiv_require(xsimd)

add_library(guardiv INTERFACE)
add_library(guardiv::guardiv ALIAS guardiv)
target_compile_features(guardiv INTERFACE cxx_std_20)
target_include_directories(guardiv INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# The installed package finds xsimd again, wherever this build had it from.
target_link_libraries(guardiv INTERFACE $<BUILD_INTERFACE:xsimd>)

include(cmake/guardivOptionalTargets.cmake)

if(GUARDIV_INSTALL)
  include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/development.cmake)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
  endif()
  if(GUARDIV_BUILD_BENCHMARKS)
    add_subdirectory(bench)
  endif()
  if(GUARDIV_CUDA)
    add_subdirectory(bench/gpu)
  endif()
  if(GUARDIV_BUILD_EXAMPLES)
    add_subdirectory(examples)
  endif()
endif()
