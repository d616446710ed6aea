include(CMakeFindDependencyMacro)
find_dependency(guardiv 0.2)
include("${CMAKE_CURRENT_LIST_DIR}/ratesTargets.cmake")
