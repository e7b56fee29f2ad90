# Defines restride::restride, and restride::layout for the header-only vocabulary alone.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/restride-targets.cmake)
