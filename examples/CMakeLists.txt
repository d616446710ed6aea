guardiv_require(PNG)
guardiv_require(Eigen3)
set_directory_properties(PROPERTIES LABELS example)

# guardiv_example(<name> <libraries>...)
function(guardiv_example name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE guardiv_development ${ARGN})
  add_test(NAME "example: ${name}" COMMAND ${name})
endfunction()

guardiv_example(white_balance PNG::PNG)
guardiv_example(thumbnail PNG::PNG)
guardiv_example(ndvi)
guardiv_example(encoder_block guardiv::eigen)
# GCC 12 sees an uninitialized register in Eigen 5's inner product, on a path that is never taken.
target_compile_options(encoder_block PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
guardiv_example(classifier guardiv::eigen)
target_compile_options(classifier PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
guardiv_example(velocity)
guardiv_example(fit_ratio)
guardiv_example(embeddings guardiv::eigen)
guardiv_example(eigen_ratios guardiv::eigen)

if(GUARDIV_CUDA)
  guardiv_cuda_program(cuda_rates cuda_rates.cu)
  guardiv_gpu_program(gpu_attention gpu_attention.cu)
  add_test(NAME "example: gpu_attention" COMMAND gpu_attention)
  set_tests_properties("example: gpu_attention" PROPERTIES SKIP_RETURN_CODE 77)
endif()

add_custom_target(run_example COMMAND white_balance USES_TERMINAL)

add_test(NAME "example: white_balance names a file that it cannot read"
         COMMAND "${CMAKE_COMMAND}" -D "PROGRAM=$<TARGET_FILE:white_balance>"
                 -P "${PROJECT_SOURCE_DIR}/tests/build/unreadable_file.cmake")
