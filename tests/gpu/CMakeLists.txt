# The tests of gd::on_gpu, under an emulation of CUDA and as nvcc builds them.

set(subjects calls maps folds rows totals)
set(support device.cpp ../support/random.cpp)

option(GUARDIV_EMULATED_GPU "Run the GPU's kernels on the processor, which needs Boost.Context" OFF)
if(GUARDIV_EMULATED_GPU)
  find_package(Boost CONFIG REQUIRED COMPONENTS context)
  list(TRANSFORM subjects APPEND .cpp OUTPUT_VARIABLE sources)
  add_executable(emulated_gpu ${sources} ${support} emulation/runtime.cpp emulation/threads.cpp)
  target_include_directories(emulated_gpu PRIVATE .. emulation)
  target_link_libraries(emulated_gpu PRIVATE guardiv_development Boost::context Catch2::Catch2WithMain)
  # As under nvcc, the processor's side has no vectors.
  target_compile_definitions(emulated_gpu PRIVATE GUARDIV_NO_SIMD)
  target_compile_options(emulated_gpu PRIVATE -O0 -fsanitize=address,alignment -fno-sanitize-recover=all)
  target_link_options(emulated_gpu PRIVATE -fsanitize=address,alignment)
  catch_discover_tests(emulated_gpu TEST_PREFIX "emulated: ")
endif()

if(GUARDIV_CUDA)
  set(sources "")
  foreach(subject IN LISTS subjects ITEMS device)
    file(GENERATE OUTPUT ${subject}.cu CONTENT "#include \"gpu/${subject}.cpp\"\n")
    list(APPEND sources "${CMAKE_CURRENT_BINARY_DIR}/${subject}.cu")
  endforeach()
  guardiv_gpu_program(gpu_tests ${sources} ../support/random.cpp)
  target_include_directories(gpu_tests PRIVATE ..)
  target_link_libraries(gpu_tests PRIVATE Catch2::Catch2WithMain)
  # The flags that would change bits are on. With no GPU to run on, device code is left as PTX and
  # is not optimized, which takes a fraction of the time.
  target_compile_options(gpu_tests PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math -Xfatbin=-compress=false>)
  if(NOT CMAKE_CUDA_ARCHITECTURES STREQUAL "native")
    target_compile_options(gpu_tests PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-G>)
    set_target_properties(gpu_tests PROPERTIES CUDA_ARCHITECTURES 90-virtual)
  endif()
  add_test(NAME "the GPU gives the processor's bits" COMMAND gpu_tests)
  set_tests_properties("the GPU gives the processor's bits" PROPERTIES SKIP_RETURN_CODE 77)

  add_test(NAME "nvcc's fast math changes no instruction of the GPU's kernels"
           COMMAND "${CMAKE_COMMAND}" -D "PROGRAM=$<TARGET_FILE:gpu_tests>"
                   -P "${CMAKE_CURRENT_LIST_DIR}/instructions.cmake")
endif()
