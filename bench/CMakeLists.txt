guardiv_require(Eigen3)
guardiv_require(benchmark)

add_library(dispatched_work OBJECT build_work.cpp)
target_link_libraries(dispatched_work PUBLIC guardiv::guardiv PRIVATE guardiv::dispatch)
target_compile_definitions(dispatched_work PRIVATE WORK=dispatched_work)

add_library(native_work OBJECT build_work.cpp)
target_link_libraries(native_work PUBLIC guardiv::guardiv)
target_compile_definitions(native_work PRIVATE WORK=native_work)
target_compile_options(native_work PRIVATE -march=native)

add_library(dispatched_formula OBJECT formula_work.cpp)
target_link_libraries(dispatched_formula PUBLIC guardiv::guardiv PRIVATE guardiv::dispatch)
target_compile_definitions(dispatched_formula PRIVATE WORK=dispatched_formula)
add_library(flagged_formula OBJECT formula_work.cpp)
target_link_libraries(flagged_formula PRIVATE guardiv_development)
target_compile_definitions(flagged_formula PRIVATE WORK=flagged_formula)

find_package(OpenMP REQUIRED COMPONENTS CXX)
add_executable(benchmarks main.cpp machine.cpp divide.cpp sum.cpp types.cpp statistics.cpp vectors.cpp
                          filter.cpp formulas.cpp layers.cpp averages.cpp builds.cpp)
target_link_libraries(benchmarks PRIVATE guardiv_development guardiv::eigen benchmark::benchmark
                                         dispatched_work native_work dispatched_formula flagged_formula
                                         ${OpenMP_CXX_FLAGS})
target_compile_options(benchmarks PRIVATE ${OpenMP_CXX_FLAGS})
target_compile_definitions(benchmarks PRIVATE GUARDIV_PEERS_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/peers.py")
find_package(dnnl CONFIG QUIET)
if(dnnl_FOUND)
  target_link_libraries(benchmarks PRIVATE DNNL::dnnl)
  target_compile_definitions(benchmarks PRIVATE GUARDIV_ONEDNN)
endif()
add_custom_target(run_benchmarks COMMAND benchmarks USES_TERMINAL)

add_executable(shapes shapes.cpp machine.cpp)
target_link_libraries(shapes PRIVATE guardiv_development benchmark::benchmark)
