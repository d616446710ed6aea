# Reads the PTX that NVCC makes of cuda_fast_math.cu under the flags that would cost accuracy.

foreach(flags --use_fast_math "-prec-div=false;-prec-sqrt=false" -ftz=true)
  execute_process(COMMAND "${NVCC}" -std=c++20 -arch=sm_90 ${flags} -I "${ROOT}/include" --ptx -o fast_math.ptx
                          "${CMAKE_CURRENT_LIST_DIR}/cuda_fast_math.cu"
                  COMMAND_ERROR_IS_FATAL ANY)
  file(READ fast_math.ptx ptx)
  string(REGEX MATCHALL "\t(div|rcp|r?sqrt|fma)\\.[a-z0-9.]+" found "${ptx}")
  list(TRANSFORM found STRIP)
  list(REMOVE_DUPLICATES found)
  list(SORT found)
  if(NOT found STREQUAL "div.rn.f32;sqrt.rn.f32")
    message(SEND_ERROR "Under ${flags} the PTX has ${found}")
  endif()
endforeach()
