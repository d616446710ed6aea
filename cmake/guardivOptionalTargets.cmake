# The targets beside guardiv::guardiv. They are made in the consumer's build, however it got guardiv, and
# cost it nothing unless it links them.

cmake_policy(PUSH)
cmake_policy(VERSION 3.22...3.25)

if(NOT CMAKE_CXX_COMPILER_LOADED)
  enable_language(CXX)
endif()

# The names with a namespace are imported targets, which a consumer's own export may refer to.
foreach(guardiv_name dispatch eigen openmp)
  add_library(guardiv_${guardiv_name} INTERFACE)
  target_link_libraries(guardiv_${guardiv_name} INTERFACE guardiv::guardiv)
  add_library(guardiv::${guardiv_name} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(guardiv::${guardiv_name} INTERFACE guardiv_${guardiv_name})
endforeach()

# Runs at the end of this folder and of each above it, so that the consumer can find its own choice of a
# package first. The last folder that has C++ looks for it if nobody has.
function(guardiv_link_optional name target)
  get_directory_property(parent PARENT_DIRECTORY)
  set(can_wait "")
  if(parent)
    get_directory_property(can_wait DIRECTORY "${parent}" DEFINITION CMAKE_CXX_COMPILER_LOADED)
  endif()
  if(NOT TARGET ${target} AND can_wait)
    list(JOIN ARGV " " arguments)
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${parent}]] CALL guardiv_link_optional ${arguments})")
    return()
  endif()
  if(NOT TARGET ${target})
    set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)
    find_package(${ARGN} QUIET)
  endif()
  target_link_libraries(${name} INTERFACE ${target})
  if(target STREQUAL "OpenMP::OpenMP_CXX" AND TARGET ${target})
    # That target has its flags for C++ files only.
    get_target_property(flags ${target} INTERFACE_COMPILE_OPTIONS)
    string(REGEX MATCHALL "-f[a-z=-]*openmp[a-z=]*" flags "${flags}")
    list(TRANSFORM flags PREPEND "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=")
    list(TRANSFORM flags APPEND ">")
    target_compile_options(${name} INTERFACE ${flags})
  endif()
endfunction()
cmake_language(DEFER CALL guardiv_link_optional guardiv_eigen Eigen3::Eigen Eigen3 CONFIG)
cmake_language(DEFER CALL guardiv_link_optional guardiv_openmp OpenMP::OpenMP_CXX OpenMP COMPONENTS CXX)

# A library of guardiv::dispatch, with the further arguments as its flags.
function(guardiv_add_part name source)
  add_library(${name} STATIC EXCLUDE_FROM_ALL "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${source}")
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(${name} PRIVATE guardiv::guardiv)
  # These follow the consumer's own flags, so the library is fast and right in any kind of build.
  target_compile_options(${name} PRIVATE ${ARGN} -O2 -g0 -fno-fast-math -fno-lto -ffunction-sections
                         -fdata-sections -fvisibility=hidden)
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # There GCC takes the stack to be aligned for AVX, which it is not.
    target_compile_options(${name} PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
  target_link_libraries(guardiv_dispatch INTERFACE ${name})
endfunction()

function(guardiv_add_parts)
  # Only the compiler knows what a cross or a universal build is for.
  include(CheckCXXSourceCompiles)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_source_compiles("#ifndef __x86_64__\n#error\n#endif\nint x;" GUARDIV_BUILDS_FOR_X86_64)
  if(NOT GUARDIV_BUILDS_FOR_X86_64)
    return()
  endif()
  guardiv_add_part(guardiv_engine engine.cpp -march=x86-64 -fexceptions)
  target_compile_definitions(guardiv_engine PRIVATE GUARDIV_DISPATCH)
  foreach(level 3 4)
    foreach(part 0 1)
      set(name guardiv_kernels_v${level}_${part})
      guardiv_add_part(${name} dispatch.cpp -march=x86-64-v${level})
      target_compile_definitions(${name} PRIVATE GUARDIV_KERNEL_LEVEL=${level} GUARDIV_KERNEL_PART=${part}
                                 GUARDIV_KERNEL_PARTS=2)
    endforeach()
  endforeach()
  # Leaves out the kernels that a program does not use.
  target_link_options(guardiv_dispatch INTERFACE "$<$<PLATFORM_ID:Linux>:LINKER:--gc-sections>")
  target_compile_definitions(guardiv_dispatch INTERFACE GUARDIV_DISPATCH)
endfunction()
guardiv_add_parts()

cmake_policy(POP)
