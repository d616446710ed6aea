# A third project, which knows only the library's package.

cmake_minimum_required(VERSION 3.22)
project(library_user CXX)

find_package(rates REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE rates::rates)
