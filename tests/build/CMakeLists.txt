# Tests of the library as source code and as a package.

set(check_syntax "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only ${guardiv_host_flags}
                 -I "${PROJECT_SOURCE_DIR}/include")
set(with_xsimd "-isystem$<JOIN:$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>,;-isystem>")

set(with_eigen "-isystem$<JOIN:$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>,;-isystem>")

add_test(NAME "headers keep to their layers"
         COMMAND "${CMAKE_COMMAND}" -D "ROOT=${PROJECT_SOURCE_DIR}/include/guardiv"
                 -P "${CMAKE_CURRENT_LIST_DIR}/layering.cmake")

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include"
     "${PROJECT_SOURCE_DIR}/include/*.hpp")
list(FILTER headers EXCLUDE REGEX "/interop/")
foreach(header IN LISTS headers)
  set(dependency "")
  if(header MATCHES "/(simd/|kernel/|engine/|ops/|guardiv.hpp)")
    set(dependency "${with_xsimd}")
  endif()
  add_test(NAME "compiles alone: ${header}" COMMAND_EXPAND_LISTS
           COMMAND ${check_syntax} ${guardiv_warnings} -Werror "${dependency}" -include ${header}
                   -x c++ /dev/null)
endforeach()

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
  add_test(NAME "does not compile: ${name}"
           COMMAND "${CMAKE_COMMAND}" -D "COMPILE=${compile}" -D "SENTENCE=${sentence}"
                   -P "${CMAKE_CURRENT_LIST_DIR}/misuse.cmake")
endforeach()

FetchContent_GetProperties(xsimd SOURCE_DIR xsimd_home)
if(NOT xsimd_home)
  set(xsimd_home "${xsimd_DIR}")
endif()
foreach(route installed fetched)
  add_test(NAME "a consumer builds from the ${route} package"
           COMMAND "${CMAKE_COMMAND}" -D ROUTE=${route} -D "SOURCE=${PROJECT_SOURCE_DIR}"
                   -D "WORK=${CMAKE_CURRENT_BINARY_DIR}/${route}" -D "XSIMD=${xsimd_home}"
                   -D "COMPILER=${CMAKE_CXX_COMPILER}" -P "${CMAKE_CURRENT_LIST_DIR}/package.cmake")
  set_tests_properties("a consumer builds from the ${route} package" PROPERTIES LABELS package)
endforeach()

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
add_custom_command(OUTPUT snippets.cpp DEPENDS ${pages} snippets.cmake
                   COMMAND "${CMAKE_COMMAND}" -D "ROOT=${PROJECT_SOURCE_DIR}" -D OUTPUT=snippets.cpp
                           -P "${CMAKE_CURRENT_LIST_DIR}/snippets.cmake")
if(GUARDIV_BUILD_EXAMPLES)
  add_executable(snippets snippets.cpp)
  target_link_libraries(snippets PRIVATE guardiv_development guardiv::eigen Threads::Threads)
  add_test(NAME "the snippets in the docs hold" COMMAND snippets)
endif()
