guardiv_require(Eigen3)
guardiv_require(benchmark)

add_library(dispatched_work STATIC build_work.cpp)
target_link_libraries(dispatched_work PUBLIC guardiv::guardiv PRIVATE guardiv::dispatch)
target_compile_definitions(dispatched_work PRIVATE WORK=dispatched_work)

add_library(native_work STATIC build_work.cpp)
target_link_libraries(native_work PUBLIC guardiv::guardiv)
target_compile_definitions(native_work PRIVATE WORK=native_work)
target_compile_options(native_work PRIVATE -march=native)

add_library(dispatched_formula STATIC formula_work.cpp)
target_link_libraries(dispatched_formula PUBLIC guardiv::guardiv PRIVATE guardiv::dispatch)
target_compile_definitions(dispatched_formula PRIVATE WORK=dispatched_formula)
add_library(flagged_formula STATIC formula_work.cpp)
target_link_libraries(flagged_formula PRIVATE guardiv_development)
target_compile_definitions(flagged_formula PRIVATE WORK=flagged_formula)

find_package(OpenMP REQUIRED COMPONENTS CXX)
add_library(bench_harness STATIC main.cpp machine.cpp table.cpp)
target_link_libraries(bench_harness PUBLIC guardiv_development guardiv::eigen benchmark::benchmark
                                           ${OpenMP_CXX_FLAGS})
target_compile_options(bench_harness PUBLIC ${OpenMP_CXX_FLAGS})
target_compile_definitions(bench_harness PRIVATE GUARDIV_PEERS_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/peers.py")

add_executable(benchmarks)
add_custom_target(run_benchmarks COMMAND benchmarks USES_TERMINAL)

# guardiv_bench_subject(<name> <libraries>...) adds the rows of <name>.cpp to the benchmarks. The target
# bench_<name> builds and runs them alone, with a fifth of the repetitions.
function(guardiv_bench_subject name)
  add_library(${name}_rows OBJECT ${name}.cpp)
  target_link_libraries(${name}_rows PUBLIC bench_harness ${ARGN})
  target_link_libraries(benchmarks PRIVATE ${name}_rows)
  add_executable(${name}_alone EXCLUDE_FROM_ALL)
  target_link_libraries(${name}_alone PRIVATE ${name}_rows)
  add_custom_target(bench_${name} COMMAND ${name}_alone --benchmark_repetitions=3 USES_TERMINAL)
endfunction()

foreach(name divide sum types statistics vectors filter layers averages series model_steps field_steps vision_steps tuples
             totals exact bare_loops bare_rows bare_steps bare_images bare_channels threads scaling)
  guardiv_bench_subject(${name})
endforeach()
# A fused multiplication would change their bits.
set_source_files_properties(bare_loops.cpp bare_rows.cpp bare_steps.cpp bare_channels.cpp
                            PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
guardiv_bench_subject(formulas flagged_formula)
guardiv_bench_subject(dispatch dispatched_work native_work dispatched_formula flagged_formula)

find_package(dnnl CONFIG QUIET)
if(dnnl_FOUND)
  target_link_libraries(layers_rows PUBLIC DNNL::dnnl)
  target_compile_definitions(layers_rows PRIVATE GUARDIV_ONEDNN)
endif()

find_package(Python3 QUIET COMPONENTS Interpreter)
add_custom_target(costs USES_TERMINAL COMMAND_EXPAND_LISTS
                  COMMAND "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/costs.py"
                          "$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>")

add_executable(shapes shapes.cpp machine.cpp)
target_link_libraries(shapes PRIVATE guardiv_development benchmark::benchmark)
