cmake_minimum_required(VERSION 3.25)
project(restride VERSION 0.1.0 DESCRIPTION "Moves tensors between any two strided layouts" LANGUAGES C CXX)

option(RESTRIDE_BUILD_TESTS "Build the C++ tests" OFF)
option(RESTRIDE_BUILD_PYTHON "Build the Python extension" OFF)
option(RESTRIDE_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
set(RESTRIDE_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO for wherever nvcc is found")
set_property(CACHE RESTRIDE_CUDA PROPERTY STRINGS AUTO ON OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release, RelWithDebInfo or MinSizeRel" FORCE)
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_library(restride_layout INTERFACE)
add_library(restride::layout ALIAS restride_layout)
target_include_directories(restride_layout INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(restride_layout INTERFACE cxx_std_20)

include(cmake/cuda.cmake)
add_subdirectory(src)

include(cmake/exports.cmake)
if(BUILD_SHARED_LIBS)
  # The C API; and, as mangled, the functions, const members and type information of namespace restride.
  restride_export_only(restride restride_* _ZN8restride* _ZNK8restride* _ZT?N8restride*)
endif()

# These are built only by name, and need no test libraries.
if(PROJECT_IS_TOP_LEVEL OR RESTRIDE_BUILD_TESTS)
  add_subdirectory(tests/cpp/cuda EXCLUDE_FROM_ALL)
endif()

if(RESTRIDE_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(RESTRIDE_INSTALL)
  include(cmake/install.cmake)
endif()

if(RESTRIDE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
