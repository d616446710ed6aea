# Tests of the library as source code and as a package.

set(check_syntax "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only ${guardiv_host_flags}
                 -I "${PROJECT_SOURCE_DIR}/include")
set(with_xsimd "-isystem$<JOIN:$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>,;-isystem>")

set(with_eigen "-isystem$<JOIN:$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>,;-isystem>")

add_test(NAME "headers keep to their layers"
         COMMAND "${CMAKE_COMMAND}" -D "ROOT=${PROJECT_SOURCE_DIR}/include/guardiv"
                 -P "${CMAKE_CURRENT_LIST_DIR}/layering.cmake")

# Most of the time that a header takes is xsimd's, so that is compiled once.
set(xsimd_once "${CMAKE_CURRENT_BINARY_DIR}/xsimd_once.hpp")
file(WRITE "${xsimd_once}" "#include <xsimd/xsimd.hpp>\n")
add_test(NAME "xsimd's header is precompiled" COMMAND_EXPAND_LISTS
         COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 ${guardiv_host_flags} "${with_xsimd}" -x c++-header
                 "${xsimd_once}" -o "${xsimd_once}.gch")
set_tests_properties("xsimd's header is precompiled" PROPERTIES LABELS alone FIXTURES_SETUP xsimd_once)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include"
     "${PROJECT_SOURCE_DIR}/include/*.hpp")
list(FILTER headers EXCLUDE REGEX "/interop/")
set(with_emulation -I "${PROJECT_SOURCE_DIR}/tests/gpu/emulation" -DGUARDIV_NO_SIMD)
foreach(header IN LISTS headers)
  set(dependency "")
  if(header MATCHES "/(simd/|cpu/|filter/|ops/|guardiv.hpp)")
    set(dependency "${with_xsimd}" -include "${xsimd_once}")
  elseif(header MATCHES "/gpu")
    set(dependency ${with_emulation})
  endif()
  add_test(NAME "compiles alone: ${header}" COMMAND_EXPAND_LISTS
           COMMAND ${check_syntax} ${guardiv_warnings} -Werror "${dependency}" -include ${header}
                   -x c++ /dev/null)
  set_tests_properties("compiles alone: ${header}" PROPERTIES LABELS alone FIXTURES_REQUIRED xsimd_once)
endforeach()

function(guardiv_refusal_test name sentence most)
  add_test(NAME "does not compile: ${name}"
           COMMAND "${CMAKE_COMMAND}" -D "COMPILE=${ARGN}" -D "SENTENCE=${sentence}" -D "MOST=${most}"
                   -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/misuse.cmake")
  set_tests_properties("does not compile: ${name}" PROPERTIES LABELS misuse)
endfunction()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS misuse.cpp)
file(STRINGS misuse.cpp cases REGEX "if defined\\([a-z_]+\\) +//")
foreach(case IN LISTS cases)
  string(REGEX MATCH "\\(([a-z_]+)\\) +// (.*)" parts "${case}")
  set(name "${CMAKE_MATCH_1}")
  set(sentence "${CMAKE_MATCH_2}")
  set(compile ${check_syntax} "${with_xsimd}" -D${name} "${CMAKE_CURRENT_LIST_DIR}/misuse.cpp")
  if(name MATCHES "^array_")
    list(APPEND compile -DARRAYS "${with_eigen}")
  endif()
  if(name MATCHES "^gpu_")
    list(APPEND compile -DGPU ${with_emulation})
  endif()
  set(most "")
  if(name MATCHES "^gpu_|^array_(total_w|too_many_t|of_|nested|without_interop|condition|integer_q|normalized|dangling|guarded)")
    set(most 1)
  endif()
  guardiv_refusal_test(${name} "${sentence}" "${most}" ${compile})
endforeach()

# The second error is the one that stops the compiler.
set(whole ${check_syntax} "${with_xsimd}" -x c++ "${PROJECT_SOURCE_DIR}/include/guardiv/guardiv.hpp")
guardiv_refusal_test(before_cxx20 "needs C[+][+]20" 2 ${whole} -std=c++17)
guardiv_refusal_test(under_msvc "does not support MSVC" 2 ${whole} -D_MSC_VER=1940 -U__clang__)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  guardiv_refusal_test(for_i686 "needs 128-bit integers" 2 ${whole} -m32)
endif()

FetchContent_GetProperties(xsimd SOURCE_DIR xsimd_home)
if(NOT xsimd_home)
  set(xsimd_home "${xsimd_DIR}")
endif()
function(guardiv_route_test route cmake compiler)
  cmake_path(GET compiler FILENAME name)
  add_test(NAME "a consumer builds with ${name} by the route: ${route}"
           COMMAND "${cmake}" -D ROUTE=${route} -D "SOURCE=${PROJECT_SOURCE_DIR}"
                   -D "WORK=${CMAKE_CURRENT_BINARY_DIR}/${route}_${name}" -D "XSIMD=${xsimd_home}"
                   -D "HEADERS=$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>" -D "EIGEN=${eigen_home}"
                   -D "COMPILER=${compiler}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/package.cmake")
  # These are the longest, so they start first.
  set_tests_properties("a consumer builds with ${name} by the route: ${route}" PROPERTIES LABELS package COST 100)
endfunction()

FetchContent_GetProperties(Eigen3 BINARY_DIR eigen_home)
if(NOT eigen_home)
  set(eigen_home "${Eigen3_DIR}")
endif()
set(GUARDIV_CONSUMER_CMAKE "${CMAKE_COMMAND}" CACHE FILEPATH "The CMake of the consumers in the tests")
set(GUARDIV_CONSUMER_COMPILER "${CMAKE_CXX_COMPILER}" CACHE FILEPATH "Their compiler")
guardiv_route_test(installed "${CMAKE_COMMAND}" "${CMAKE_CXX_COMPILER}")
foreach(route exported fetched without_xsimd subdirectory no_language)
  guardiv_route_test(${route} "${GUARDIV_CONSUMER_CMAKE}" "${GUARDIV_CONSUMER_COMPILER}")
endforeach()
find_program(GUARDIV_ARM_COMPILER aarch64-linux-gnu-g++)
find_program(GUARDIV_ARM_EMULATOR qemu-aarch64)
if(GUARDIV_ARM_COMPILER AND GUARDIV_ARM_EMULATOR)
  guardiv_route_test(cross "${CMAKE_COMMAND}" "${GUARDIV_ARM_COMPILER}")
endif()

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
add_custom_command(OUTPUT snippets.cpp gpu_snippet.cu DEPENDS ${pages} snippets.cmake
                   COMMAND "${CMAKE_COMMAND}" -D "ROOT=${PROJECT_SOURCE_DIR}" -D OUTPUT=snippets.cpp
                           -P "${CMAKE_CURRENT_LIST_DIR}/snippets.cmake")
if(GUARDIV_BUILD_EXAMPLES)
  add_executable(snippets snippets.cpp)
  target_link_libraries(snippets PRIVATE guardiv_development guardiv::eigen Threads::Threads)
  add_test(NAME "the snippets in the docs hold" COMMAND snippets)
  set_tests_properties("the snippets in the docs hold" PROPERTIES LABELS example)
  if(GUARDIV_CUDA)
    guardiv_gpu_program(gpu_snippet gpu_snippet.cu)
    target_compile_options(gpu_snippet PRIVATE -G)
    set_target_properties(gpu_snippet PROPERTIES CUDA_ARCHITECTURES 90-virtual)
    add_dependencies(gpu_snippet snippets)
  endif()
endif()
