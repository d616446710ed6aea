option(GUARDIV_EXHAUSTIVE_TESTS "Also divide every pair of 8- and 16-bit values, which takes minutes" OFF)

guardiv_require(Catch2)
guardiv_require(Eigen3)
FetchContent_GetProperties(Catch2 SOURCE_DIR catch2_source)
find_file(GUARDIV_CATCH_MODULE Catch.cmake PATHS "${Catch2_DIR}" "${catch2_source}/extras"
          NO_DEFAULT_PATH REQUIRED)
include("${GUARDIV_CATCH_MODULE}")

add_library(test_support OBJECT support/check.cpp support/random.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC guardiv_development Catch2::Catch2WithMain)

file(GLOB sources CONFIGURE_DEPENDS number/*.cpp scalar/*.cpp vec/*.cpp array/*.cpp simd/*.cpp plan/*.cpp
     engine/*.cpp ops/*.cpp)
add_executable(tests ${sources})
target_link_libraries(tests PRIVATE test_support)
find_package(Threads REQUIRED)
find_package(OpenMP QUIET GLOBAL COMPONENTS CXX)
# The flags, unlike the target, leave the choice between two copies of the runtime to the loader.
target_link_libraries(tests PRIVATE Threads::Threads ${OpenMP_CXX_FLAGS})
target_compile_options(tests PRIVATE ${OpenMP_CXX_FLAGS})
catch_discover_tests(tests)

if(GUARDIV_EXHAUSTIVE_TESTS)
  add_executable(exhaustive exhaustive.cpp)
  target_link_libraries(exhaustive PRIVATE test_support)
  target_compile_options(exhaustive PRIVATE -O3)
  catch_discover_tests(exhaustive PROPERTIES LABELS exhaustive)
endif()

option(GUARDIV_NUMPY_HARNESS "Build the library that numpy/compare.py calls" OFF)
if(GUARDIV_NUMPY_HARNESS)
  add_library(numpy_harness SHARED numpy/harness.cpp)
  target_link_libraries(numpy_harness PRIVATE guardiv_development)
endif()

add_subdirectory(interop)
add_subdirectory(build)
