# guardiv_require(<package>) takes a dependency from what is installed, if that is new enough; else
# from conda-forge; else from its pinned source. Inside another project, conda is never run.

include(FetchContent)

if(PROJECT_IS_TOP_LEVEL)
  set(GUARDIV_CONDA_PREFIX "${PROJECT_BINARY_DIR}/conda" CACHE PATH
      "Where missing dependencies are installed from conda-forge")
  find_program(GUARDIV_CONDA NAMES micromamba mamba conda)
endif()

# For each package: its target, its repository, the pinned tag, and the versions to ask for. The
# version files of xsimd and Eigen accept only their own major version, so those have several.
set(guardiv_xsimd xsimd https://github.com/xtensor-stack/xsimd.git 14.2.0 14 13.2)
set(guardiv_Eigen3 Eigen3::Eigen https://gitlab.com/libeigen/eigen.git 5.0.1 5 3.4)
set(guardiv_Catch2 Catch2::Catch2WithMain https://github.com/catchorg/Catch2.git v3.8.1 3.3)
set(guardiv_benchmark benchmark::benchmark https://github.com/google/benchmark.git v1.9.5 1.7)
set(guardiv_PNG PNG::PNG https://github.com/pnggroup/libpng.git v1.6.50 1.6)
set(guardiv_ZLIB ZLIB::ZLIB https://github.com/madler/zlib.git v1.3.1 1.2)

function(guardiv_find package target)
  set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)
  # A request that fails forgets a folder that the user gave.
  set(given "${${package}_DIR}")
  foreach(version IN LISTS ARGN)
    if(NOT TARGET ${target})
      if(given)
        set(${package}_DIR "${given}" CACHE PATH "" FORCE)
        find_package(${package} ${version} QUIET NO_DEFAULT_PATH)
      else()
        find_package(${package} ${version} QUIET)
      endif()
    endif()
  endforeach()
endfunction()

function(guardiv_create_conda_environment)
  set(wanted "${PROJECT_SOURCE_DIR}/environment.yml")
  set(stamp "${GUARDIV_CONDA_PREFIX}/guardiv.stamp")
  file(SHA256 "${wanted}" hash)
  set(create env create --file "${wanted}")
  if(NOT (BUILD_TESTING OR GUARDIV_BUILD_EXAMPLES OR GUARDIV_BUILD_BENCHMARKS))
    # The library itself needs only xsimd's headers.
    set(hash xsimd=14)
    set(create create --no-deps --override-channels --channel conda-forge ${hash})
  endif()
  if(EXISTS "${stamp}")
    file(READ "${stamp}" installed)
  endif()
  if(NOT hash STREQUAL installed)
    message(STATUS "guardiv: installing dependencies from conda-forge into ${GUARDIV_CONDA_PREFIX}")
    execute_process(COMMAND "${GUARDIV_CONDA}" ${create} --yes --quiet --prefix "${GUARDIV_CONDA_PREFIX}"
                    COMMAND_ERROR_IS_FATAL ANY)
    file(WRITE "${stamp}" "${hash}")
  endif()
  set(GUARDIV_USES_CONDA ON CACHE INTERNAL "")
endfunction()

# Downloads a package. The folder that it names has no CMakeLists.txt, so the caller decides how it is built.
macro(guardiv_download package)
  list(GET guardiv_${package} 1 repository)
  list(GET guardiv_${package} 2 tag)
  FetchContent_Declare(${package} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON
                       SOURCE_SUBDIR nothing)
  FetchContent_MakeAvailable(${package})
  FetchContent_GetProperties(${package} SOURCE_DIR source BINARY_DIR binary)
endmacro()

# libpng looks for an installed zlib, so one is installed into the build folder.
function(guardiv_install_zlib)
  guardiv_download(ZLIB)
  set(prefix "${binary}/installed")
  set(run OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${CMAKE_COMMAND}" -S "${source}" -B "${binary}" -D CMAKE_BUILD_TYPE=Release
                          -D ZLIB_BUILD_EXAMPLES=OFF -D "CMAKE_INSTALL_PREFIX=${prefix}" ${run})
  execute_process(COMMAND "${CMAKE_COMMAND}" --build "${binary}" --target install ${run})
  set(ZLIB_ROOT "${prefix}" CACHE PATH "" FORCE)
endfunction()

function(guardiv_fetch package target)
  # A consumer's own options of these names are not meant for a dependency.
  foreach(option BUILD_TESTING BUILD_TESTS BUILD_BENCHMARK BUILD_EXAMPLES BENCHMARK_ENABLE_TESTING
                 BENCHMARK_ENABLE_INSTALL PNG_SHARED PNG_TESTS PNG_TOOLS)
    set(${option} OFF)
  endforeach()
  set(SKIP_INSTALL_ALL ON)
  set(CMAKE_POLICY_DEFAULT_CMP0074 NEW)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  if(package STREQUAL "PNG")
    guardiv_find(ZLIB ZLIB::ZLIB 1.2)
    if(NOT TARGET ZLIB::ZLIB)
      guardiv_install_zlib()
    endif()
  endif()
  guardiv_download(${package})
  if(TARGET ${target})
    return()  # The consumer declared it first, in its own way.
  endif()
  if(package STREQUAL "xsimd")
    # It is only headers, and its own project would ask for a C compiler.
    add_library(xsimd INTERFACE IMPORTED GLOBAL)
    target_include_directories(xsimd INTERFACE "${source}/include")
    set(GUARDIV_OWN_XSIMD "${source}" CACHE INTERNAL "")
    return()
  endif()
  set(how EXCLUDE_FROM_ALL)
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.25)
    list(APPEND how SYSTEM)
  endif()
  add_subdirectory("${source}" "${binary}" ${how})
  if(package STREQUAL "PNG")
    add_library(PNG::PNG ALIAS png_static)
  endif()
endfunction()

function(guardiv_require package)
  set(versions ${guardiv_${package}})
  list(POP_FRONT versions target repository tag)
  # Once conda's include folder is on the path, a compiled library must come from there too, or its
  # headers and its code would differ.
  if(GUARDIV_USES_CONDA)
    guardiv_create_conda_environment()
    list(PREPEND CMAKE_PREFIX_PATH "${GUARDIV_CONDA_PREFIX}")
  endif()
  guardiv_find(${package} ${target} ${versions})
  # An environment that was made on another machine needs no conda here.
  if(NOT TARGET ${target} AND (GUARDIV_CONDA OR EXISTS "${GUARDIV_CONDA_PREFIX}/guardiv.stamp"))
    guardiv_create_conda_environment()
    list(PREPEND CMAKE_PREFIX_PATH "${GUARDIV_CONDA_PREFIX}")
    guardiv_find(${package} ${target} ${versions})
  endif()
  if(NOT TARGET ${target})
    guardiv_fetch(${package} ${target})
  endif()
  # conda-forge's C++ libraries need its newer runtime, which the system's compiler does not link.
  set(runtime "${GUARDIV_CONDA_PREFIX}/lib/libstdc++.so")
  string(FIND "${${package}_DIR}" "${GUARDIV_CONDA_PREFIX}/" position)
  if(GUARDIV_USES_CONDA AND position EQUAL 0 AND package STREQUAL "xsimd")
    set(GUARDIV_OWN_XSIMD "${GUARDIV_CONDA_PREFIX}" CACHE INTERNAL "")
  elseif(GUARDIV_USES_CONDA AND position EQUAL 0 AND package MATCHES "Catch2|benchmark" AND EXISTS "${runtime}")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "${runtime}")
  endif()
endfunction()
