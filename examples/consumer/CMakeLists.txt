# A project that uses an installed restride:
#
#   cmake -S examples/consumer -B build/consumer -DCMAKE_PREFIX_PATH=<prefix>
#   cmake --build build/consumer && ctest --test-dir build/consumer
cmake_minimum_required(VERSION 3.25)
project(restride_consumer LANGUAGES C CXX)

find_package(restride REQUIRED)
enable_testing()

add_executable(image_to_planes image_to_planes.cpp)
target_link_libraries(image_to_planes PRIVATE restride::restride)
add_test(NAME image_to_planes COMMAND image_to_planes)

add_executable(transpose transpose.c)
target_link_libraries(transpose PRIVATE restride::restride)
add_test(NAME transpose COMMAND transpose)

# Built where there is a CUDA compiler. It is no test, as running it takes a GPU.
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_executable(broadcast_add broadcast_add.cu)
  target_compile_options(broadcast_add PRIVATE -std=c++20)  # Debian 12's CMake has no cuda_std_20 for nvcc.
  target_link_libraries(broadcast_add PRIVATE restride::layout)
endif()
