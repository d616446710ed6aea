# Stands in for xsimd's sources, which the tests do not download. Like them, it has an option with a
# common name, and rules to install. HEADERS are those of the real xsimd.

cmake_minimum_required(VERSION 3.10)
project(xsimd CXX)

option(BUILD_TESTS "" OFF)
if(BUILD_TESTS)
  message(FATAL_ERROR "The consumer's BUILD_TESTS turned on xsimd's tests")
endif()
add_library(xsimd INTERFACE)
target_include_directories(xsimd INTERFACE "${HEADERS}")
install(DIRECTORY "${HEADERS}/xsimd" TYPE INCLUDE)
