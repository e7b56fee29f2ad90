set(RESTRIDE_GOOGLETEST_SOURCE "" CACHE PATH "GoogleTest's source, for a target system that has no build of it")
if(RESTRIDE_GOOGLETEST_SOURCE)
  block()
    set(CMAKE_CXX_FLAGS_RELEASE -O0)
    add_subdirectory(${RESTRIDE_GOOGLETEST_SOURCE} googletest EXCLUDE_FROM_ALL)
  endblock()
else()
  find_package(GTest REQUIRED)
endif()

# One program per folder, which mirrors a layer; the remaining arguments are the libraries that it links.
function(restride_add_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_tests ${sources})
  target_include_directories(${folder}_tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  # Tests take longer to optimise than to run.
  target_compile_options(${folder}_tests PRIVATE -O1 -ffp-contract=off -Wall -Wextra)
  target_link_libraries(${folder}_tests PRIVATE GTest::gmock GTest::gtest_main ${ARGN})
  add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
endfunction()

include(peer_headers.cmake)

# These must be compiled alone, to include another project's header first, and have no long loops.
set_property(SOURCE vocabulary/dlpack_test.cpp vocabulary/mdspan_test.cpp APPEND PROPERTY COMPILE_OPTIONS -O0)

restride_add_tests(vocabulary restride::layout)
restride_add_tests(plan restride::restride)
restride_add_tests(cuda restride_emulated_cuda restride_gpu_checks restride::restride)
target_compile_options(cuda_tests PRIVATE -O0)
target_compile_definitions(cuda_tests PRIVATE RESTRIDE_SCOREBOARD_CASES="${PROJECT_SOURCE_DIR}/bench/scoreboard/cases.tsv")
if(restride_has_cuda)
  add_test(NAME gpu COMMAND gpu_tests)
  set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)
endif()
restride_add_tests(convert restride::restride)
restride_add_tests(cpu restride::restride)
restride_add_tests(api restride::restride)
restride_add_tests(stress restride::restride)
add_subdirectory(consumers)

# Headers take most of a test's time to compile, so these programs are each one unit. The rest are left to the preset,
# because ccache can share a file between two build folders, but not a unit.
set_target_properties(vocabulary_tests cuda_tests api_tests stress_tests PROPERTIES UNITY_BUILD ON)

option(RESTRIDE_EMULATE_AVX512 "Build the AVX-512 kernels from AVX2 and plain loops, to test them anywhere" OFF)
if(RESTRIDE_EMULATE_AVX512)
  target_compile_options(restride_avx512 PRIVATE -mno-avx512f -mavx2 -Wno-psabi -Wno-pass-failed
                                                 -include ${CMAKE_CURRENT_SOURCE_DIR}/cpu/emulated_avx512.hpp)
  target_compile_options(restride PRIVATE "-D__builtin_cpu_supports(feature)=true")
endif()

option(RESTRIDE_BUILD_FUZZERS "Build the libFuzzer targets, and instrument the library for them" OFF)
if(RESTRIDE_BUILD_FUZZERS)
  add_subdirectory(../fuzz ${PROJECT_BINARY_DIR}/fuzz)
endif()

# Sanitizers check each element of a masked access, so AVX-512's kernels take minutes to compile with them.
if(TARGET restride_avx512 AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=" AND NOT RESTRIDE_EMULATE_AVX512
   AND NOT CMAKE_CROSSCOMPILING)
  block()
    set(CMAKE_CXX_FLAGS "")  # A sanitizer that failed to start would pass for an older processor.
    try_run(lacks_avx512 compiled SOURCE_FROM_CONTENT probe.cpp
            "int main() { return !__builtin_cpu_supports(\"avx512vbmi\"); }" NO_CACHE)
    if(lacks_avx512 EQUAL 1)
      message(NOTICE "This host cannot run the AVX-512 kernels, so they are not sanitized")
      target_compile_options(restride_avx512 PRIVATE -fno-sanitize=all)
    endif()
  endblock()
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
    target_compile_options(restride_avx512 PRIVATE -fsanitize-address-outline-instrumentation)
  endif()
endif()
