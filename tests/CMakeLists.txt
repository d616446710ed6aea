option(GUARDIV_EXHAUSTIVE_TESTS "Also divide every pair of 8- and 16-bit values, which takes minutes" OFF)

guardiv_require(Catch2)
guardiv_require(Eigen3)
FetchContent_GetProperties(Catch2 SOURCE_DIR catch2_source)
find_file(GUARDIV_CATCH_MODULE Catch.cmake PATHS "${Catch2_DIR}" "${catch2_source}/extras"
          NO_DEFAULT_PATH REQUIRED)
include("${GUARDIV_CATCH_MODULE}")

add_library(test_support OBJECT support/check.cpp support/forced_paths.cpp support/random.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC guardiv_development Catch2::Catch2WithMain)

file(GLOB sources CONFIGURE_DEPENDS number/*.cpp scalar/*.cpp vec/*.cpp array/*.cpp simd/*.cpp plan/*.cpp
     math/*.cpp cpu/*.cpp ops/*.cpp)
find_package(Threads REQUIRED)
find_package(OpenMP QUIET COMPONENTS CXX)
# Other programs run on so little that they are quickest with no optimizer at all.
set(GUARDIV_PROPERTY_TEST_FLAGS "" CACHE STRING "Further flags for the tests that run on many inputs")
target_compile_options(test_support PRIVATE ${GUARDIV_PROPERTY_TEST_FLAGS})

function(guardiv_test_program name)
  add_executable(${name} ${ARGN})
  # The flags, unlike the target, leave the choice between two copies of the runtime to the loader.
  target_link_libraries(${name} PRIVATE test_support Threads::Threads ${OpenMP_CXX_FLAGS})
  target_compile_options(${name} PRIVATE ${OpenMP_CXX_FLAGS} ${GUARDIV_PROPERTY_TEST_FLAGS})
endfunction()

# The target test_<name> builds and runs the tests of <name>.cpp alone.
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  guardiv_test_program(${name}_alone EXCLUDE_FROM_ALL "${source}")
  add_custom_target(test_${name} COMMAND ${name}_alone USES_TERMINAL)
endforeach()

guardiv_test_program(tests ${sources})
# Most of the build is kernels, which files on one subject share, so each subject is compiled as one.
set_target_properties(tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  if(source MATCHES "math/programs|ops/(sum_|statistics|normalize|same_bits|moments|parallel|float_modes|vectors)")
    set(subject statistics)
  elseif(source MATCHES "ops/(where|formula|layers|top_k|extrema|exact)")
    set(subject layers)
  elseif(source MATCHES "ops/(group_|moving_|running|median)")
    set(subject series)
  elseif(source MATCHES "ops/(quantize|small_stack|totals|lengths)")
    set(subject types)
  elseif(source MATCHES "ops/(divide_|fill)|simd/")
    set(subject division)
  else()
    set(subject others)
  endif()
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${subject})
endforeach()
catch_discover_tests(tests)
# These are the longest tests, so they start first, in parts. Only a fixed order gives each part its own.
foreach(part RANGE 3)
  set(name "the tests pass with the paths for large arrays forced, part ${part}")
  add_test(NAME "${name}" COMMAND tests "~[usual_paths]" --order lex --shard-count 4 --shard-index ${part})
  set_tests_properties("${name}" PROPERTIES ENVIRONMENT GUARDIV_FORCE_PATHS=1 COST 100)
endforeach()

if(GUARDIV_EXHAUSTIVE_TESTS)
  add_executable(exhaustive exhaustive.cpp)
  target_link_libraries(exhaustive PRIVATE test_support)
  target_compile_options(exhaustive PRIVATE -O3)
  catch_discover_tests(exhaustive PROPERTIES LABELS exhaustive)
endif()

option(GUARDIV_NUMPY_HARNESS "Build the libraries that the scripts in numpy/ call" OFF)
if(GUARDIV_NUMPY_HARNESS)
  add_library(numpy_harness SHARED numpy/harness.cpp)
  target_link_libraries(numpy_harness PRIVATE guardiv_development)
  find_package(dlpack REQUIRED HINTS "${GUARDIV_CONDA_PREFIX}")
  add_library(dlpack_harness SHARED numpy/dlpack_harness.cpp)
  target_link_libraries(dlpack_harness PRIVATE guardiv_development dlpack::dlpack)
endif()

# The target hashes stores those of this build, after a deliberate change of bits.
add_executable(hash_program EXCLUDE_FROM_ALL portability/hash.cpp)
target_link_libraries(hash_program PRIVATE guardiv_development Threads::Threads)
add_custom_target(hashes COMMAND hash_program | tail -n +2 > "${CMAKE_CURRENT_SOURCE_DIR}/portability/hashes.txt")

add_subdirectory(gpu)
add_subdirectory(interop)
add_subdirectory(build)
