# The consumer example, with restride as a subdirectory of the build in place of an installed package.
cmake_minimum_required(VERSION 3.25)
project(embedding LANGUAGES C CXX)

include(FetchContent)
FetchContent_Declare(restride SOURCE_DIR ${PROJECT_SOURCE_DIR}/../.. OVERRIDE_FIND_PACKAGE)

enable_testing()
add_subdirectory(../../examples/consumer consumer)
