# A project that takes guardiv from REPOSITORY, from the folder SOURCE, or else from its installed package.

cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(guardiv GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(guardiv)
  get_directory_property(folders DIRECTORY "${guardiv_SOURCE_DIR}" SUBDIRECTORIES)
  if(folders)
    message(FATAL_ERROR "guardiv builds ${folders} inside another project")
  endif()
elseif(SOURCE)
  add_subdirectory("${SOURCE}" guardiv)
else()
  find_package(guardiv 0.1 REQUIRED)
endif()

set(TARGETS guardiv::guardiv CACHE STRING "What the program links")
if(guardiv::eigen IN_LIST TARGETS)
  find_package(Eigen3 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE ${TARGETS})
install(TARGETS consumer)
