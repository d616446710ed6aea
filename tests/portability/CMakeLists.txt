# A consumer of the installed package that dispatches, and on Linux uses OpenMP.

cmake_minimum_required(VERSION 3.22)
project(portability CXX)

find_package(guardiv REQUIRED)

add_executable(dispatch hash.cpp)
target_compile_options(dispatch PRIVATE -Wall -Wextra -Wconversion -Werror)
target_link_libraries(dispatch PRIVATE guardiv::dispatch $<$<PLATFORM_ID:Linux>:guardiv::openmp>)
