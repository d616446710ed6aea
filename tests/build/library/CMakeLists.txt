# A library that links all of guardiv's targets, and is installed as a package of its own.

cmake_minimum_required(VERSION 3.22)
project(rates CXX)

if(SOURCE)
  set(GUARDIV_INSTALL ON)
  add_subdirectory("${SOURCE}" guardiv)
else()
  find_package(guardiv 0.2 REQUIRED)
endif()
add_library(rates STATIC rates.cpp)
target_link_libraries(rates PUBLIC guardiv::guardiv guardiv::dispatch PRIVATE guardiv::eigen guardiv::openmp)

install(TARGETS rates EXPORT rates)
install(EXPORT rates NAMESPACE rates:: FILE ratesTargets.cmake DESTINATION share/cmake/rates)
install(FILES ratesConfig.cmake DESTINATION share/cmake/rates)
