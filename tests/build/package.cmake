# Takes guardiv from SOURCE as a user would, by ROUTE, and runs a program built with it. XSIMD is the
# source folder of xsimd if that was fetched, and else the folder of its CMake package; HEADERS has its
# headers. EIGEN is the folder of Eigen's package.

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${WORK}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE "${WORK}")
file(MAKE_DIRECTORY "${WORK}")
set(here "${CMAKE_CURRENT_LIST_DIR}")
set(configure "${CMAKE_COMMAND}" -D "CMAKE_CXX_COMPILER=${COMPILER}" --no-warn-unused-cli)
if(EXISTS "${XSIMD}/CMakeLists.txt")
  # xsimd.pc has the prefix that is given here.
  run(${configure} -S "${XSIMD}" -B xsimd-build -D "CMAKE_INSTALL_PREFIX=${WORK}/xsimd")
  run("${CMAKE_COMMAND}" --install xsimd-build)
  set(XSIMD "${WORK}/xsimd/share/cmake/xsimd")
endif()
list(APPEND configure -D "xsimd_DIR=${XSIMD}" -D "Eigen3_DIR=${EIGEN}")
set(consumer ${configure} -S "${here}/consumer" -B consumer)
set(program "${WORK}/consumer/consumer")

# Leaves only the installed files of a build, and not where they were installed.
function(install_and_move name)
  run("${CMAKE_COMMAND}" --install ${name}-build --prefix first)
  file(RENAME "${WORK}/first" "${WORK}/${name}")
  file(REMOVE_RECURSE "${WORK}/${name}-build")
endfunction()

# Stands for xsimd's sources, which the tests do not download. Its project must not be run.
file(COPY "${HEADERS}/xsimd" DESTINATION "${WORK}/xsimd_source/include")
file(WRITE "${WORK}/xsimd_source/CMakeLists.txt" "message(FATAL_ERROR \"It needs a C compiler\")")
set(no_xsimd -D CMAKE_DISABLE_FIND_PACKAGE_xsimd=ON -D "FETCHCONTENT_SOURCE_DIR_XSIMD=${WORK}/xsimd_source")

if(ROUTE STREQUAL "without_xsimd")
  run(${configure} -S "${SOURCE}" -B guardiv-build -D BUILD_TESTING=OFF -D GUARDIV_CONDA=OFF ${no_xsimd})
  install_and_move(guardiv)
  file(REMOVE_RECURSE "${WORK}/xsimd_source")
  list(APPEND consumer -D CMAKE_DISABLE_FIND_PACKAGE_xsimd=ON)
elseif(ROUTE MATCHES "installed|exported")
  # With these two, asking for any other dependency fails.
  run(${configure} -S "${SOURCE}" -B guardiv-build -D BUILD_TESTING=OFF -D GUARDIV_CONDA=OFF
      -D FETCHCONTENT_FULLY_DISCONNECTED=ON)
  install_and_move(guardiv)
endif()

if(ROUTE MATCHES "installed|without_xsimd")
  run(${consumer} -D "CMAKE_PREFIX_PATH=${WORK}/guardiv")
  find_program(pkg_config pkg-config)
  if(pkg_config)
    set(ENV{PKG_CONFIG_PATH} "${WORK}/guardiv/share/pkgconfig:${XSIMD}/../../pkgconfig")
    execute_process(COMMAND "${pkg_config}" --cflags guardiv OUTPUT_VARIABLE flags
                    COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(flags UNIX_COMMAND "${flags}")
    run("${COMPILER}" -std=c++20 ${flags} -fsyntax-only "${here}/consumer/main.cpp")
  endif()
elseif(ROUTE STREQUAL "exported")
  # A static library need not wait for the kernels, which the third project builds and links.
  run(${configure} -S "${here}/library" -B rates-build -D "CMAKE_PREFIX_PATH=${WORK}/guardiv"
      -D CMAKE_OPTIMIZE_DEPENDENCIES=ON)
  run("${CMAKE_COMMAND}" --build rates-build)
  install_and_move(rates)
  run(${configure} -S "${here}/library_user" -B consumer -D "CMAKE_PREFIX_PATH=${WORK}/guardiv"
      -D "rates_ROOT=${WORK}/rates")
elseif(ROUTE STREQUAL "fetched")
  file(GLOB files LIST_DIRECTORIES true "${SOURCE}/*")
  list(FILTER files INCLUDE REGEX "/(CMakeLists.txt|cmake|include|tests|examples|bench)$")
  file(COPY ${files} DESTINATION "${WORK}/origin")
  run(git init --quiet --initial-branch=main origin)
  run(git -C origin add .)
  run(git -C origin -c user.name=test -c user.email=test commit --quiet --message=snapshot)
  run(${consumer} -D "REPOSITORY=file://${WORK}/origin" ${no_xsimd})
elseif(ROUTE STREQUAL "subdirectory")
  run(${configure} -S "${here}/library" -B rates-build -D "SOURCE=${SOURCE}")
  run(${consumer} -D "SOURCE=${SOURCE}" -D TARGETS=guardiv::eigen)
elseif(ROUTE STREQUAL "no_language")
  run(${configure} -S "${here}/no_language" -B consumer -D "SOURCE=${SOURCE}" -D TARGETS=guardiv::openmp)
  set(program "${WORK}/consumer/consumer/consumer")
elseif(ROUTE STREQUAL "cross")
  # CMake is told nothing but the compiler, so it takes the processor to be the host's.
  run(${consumer} -D "SOURCE=${SOURCE}" -D TARGETS=guardiv::dispatch -D CMAKE_EXE_LINKER_FLAGS=-static
      -D CMAKE_CXX_FLAGS=-Wno-psabi)
  list(PREPEND program qemu-aarch64)
endif()

run("${CMAKE_COMMAND}" --build consumer)
run(${program})

if(ROUTE STREQUAL "fetched")
  run("${CMAKE_COMMAND}" --install consumer --prefix installed)
  file(GLOB_RECURSE files RELATIVE "${WORK}/installed" "${WORK}/installed/*")
  if(NOT files STREQUAL "bin/consumer")
    message(FATAL_ERROR "The consumer installs more than its own program: ${files}")
  endif()
endif()
