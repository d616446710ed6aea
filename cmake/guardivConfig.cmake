include(CMakeFindDependencyMacro)

# A package that has a copy of xsimd uses it only if there is no other.
if(NOT TARGET xsimd AND EXISTS "${CMAKE_CURRENT_LIST_DIR}/include/xsimd")
  find_package(xsimd 14 CONFIG QUIET)
  if(NOT TARGET xsimd)
    add_library(xsimd INTERFACE IMPORTED)
    target_include_directories(xsimd INTERFACE "${CMAKE_CURRENT_LIST_DIR}/include")
  endif()
endif()

# xsimd's version file accepts only its own major version, so ask for none and compare afterwards.
if(NOT TARGET xsimd)
  find_dependency(xsimd CONFIG)
  if(xsimd_VERSION VERSION_LESS 13.2)
    set(guardiv_FOUND FALSE)
    set(guardiv_NOT_FOUND_MESSAGE
        "guardiv needs xsimd 13.2 or newer, but ${xsimd_DIR} has ${xsimd_VERSION}.")
    return()
  endif()
endif()

if(NOT TARGET guardiv::guardiv)
  include("${CMAKE_CURRENT_LIST_DIR}/guardivTargets.cmake")
  target_link_libraries(guardiv::guardiv INTERFACE xsimd)
endif()

if(NOT TARGET guardiv::dispatch)
  include("${CMAKE_CURRENT_LIST_DIR}/guardivOptionalTargets.cmake")
endif()
