# Reads the PTX that NVCC makes of cuda_fast_math.cu under the flags that would cost accuracy.

foreach(flags --use_fast_math "-prec-div=false;-prec-sqrt=false" -ftz=true)
  execute_process(COMMAND "${NVCC}" -std=c++20 -arch=sm_90 ${flags} -I "${ROOT}/include" --ptx -o fast_math.ptx
                          "${CMAKE_CURRENT_LIST_DIR}/cuda_fast_math.cu"
                  COMMAND_ERROR_IS_FATAL ANY)
  file(READ fast_math.ptx ptx)
  string(FIND "${ptx}" ".entry _Z13never_flushes" last)
  string(SUBSTRING "${ptx}" ${last} -1 strict)
  string(REGEX MATCHALL "[a-z0-9.]+\\.ftz[a-z0-9.]*" flushing "${strict}")
  if(flushing)
    message(SEND_ERROR "Under ${flags} the PTX has ${flushing}")
  endif()
  string(SUBSTRING "${ptx}" 0 ${last} ptx)
  string(REGEX MATCHALL "\t(div|rcp|r?sqrt|fma)\\.[a-z0-9.]+" found "${ptx}")
  list(TRANSFORM found STRIP)
  list(REMOVE_DUPLICATES found)
  list(SORT found)
  if(NOT found STREQUAL "div.rn.f32;sqrt.rn.f32")
    message(SEND_ERROR "Under ${flags} the PTX has ${found}")
  endif()
endforeach()
