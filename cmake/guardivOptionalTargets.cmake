# The targets beside guardiv::guardiv. They are made in the consumer's build, however it got guardiv, and
# cost it nothing unless it links them.

foreach(guardiv_name dispatch eigen openmp)
  add_library(guardiv_${guardiv_name} INTERFACE)
  add_library(guardiv::${guardiv_name} ALIAS guardiv_${guardiv_name})
  target_link_libraries(guardiv_${guardiv_name} INTERFACE guardiv::guardiv)
endforeach()
target_link_libraries(guardiv_eigen INTERFACE Eigen3::Eigen)
target_link_libraries(guardiv_openmp INTERFACE OpenMP::OpenMP_CXX)

# Waiting until the end lets the consumer find its own choice of each first.
function(guardiv_find_optional_packages)
  if(NOT TARGET Eigen3::Eigen)
    find_package(Eigen3 CONFIG QUIET GLOBAL)
  endif()
  if(NOT TARGET OpenMP::OpenMP_CXX)
    find_package(OpenMP QUIET GLOBAL COMPONENTS CXX)
  endif()
endfunction()
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL guardiv_find_optional_packages)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  foreach(guardiv_level 3 4)
    foreach(guardiv_part 0 1)
      set(guardiv_name guardiv_kernels_v${guardiv_level}_${guardiv_part})
      add_library(${guardiv_name} STATIC EXCLUDE_FROM_ALL "${CMAKE_CURRENT_LIST_DIR}/dispatch.cpp")
      set_target_properties(${guardiv_name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
      target_link_libraries(${guardiv_name} PRIVATE guardiv::guardiv)
      target_compile_definitions(${guardiv_name} PRIVATE GUARDIV_KERNEL_LEVEL=${guardiv_level}
                                 GUARDIV_KERNEL_PART=${guardiv_part} GUARDIV_KERNEL_PARTS=2)
      # These follow the consumer's own flags, so the kernels are fast and right in any kind of build.
      target_compile_options(${guardiv_name} PRIVATE -march=x86-64-v${guardiv_level} -O2 -g0 -fno-fast-math
                             -fno-lto -ffunction-sections -fdata-sections -fvisibility=hidden)
      target_link_libraries(guardiv_dispatch INTERFACE ${guardiv_name})
    endforeach()
  endforeach()
  # Leaves out the kernels that a program does not use.
  target_link_options(guardiv_dispatch INTERFACE "$<$<PLATFORM_ID:Linux>:LINKER:--gc-sections>")
  target_compile_definitions(guardiv_dispatch INTERFACE GUARDIV_DISPATCH)
endif()
