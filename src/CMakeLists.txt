find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS cpu/kernels/*.cpp)
list(FILTER sources EXCLUDE REGEX "/cpu/kernels/")
file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cpp)
list(REMOVE_ITEM sources ${cuda_sources})
list(FILTER cuda_sources EXCLUDE REGEX "/absent.cpp$")

# A fused multiply-add rounds once, and would give other bits on other processors.
set(compile_options -ffp-contract=off -Wall -Wextra -Wshadow)

add_library(restride ${sources})
add_library(restride::restride ALIAS restride)
target_include_directories(restride PRIVATE .)
# The planner works on numbers that it has just stored one by one. Loads of two at once would wait for those stores.
target_compile_options(restride PRIVATE ${compile_options} -fno-tree-slp-vectorize)
target_link_libraries(restride PUBLIC restride_layout PRIVATE Threads::Threads)

if(BUILD_SHARED_LIBS)
  target_compile_definitions(restride PUBLIC RESTRIDE_SHARED)
  set_target_properties(restride PROPERTIES VERSION ${PROJECT_VERSION}
                                            SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  # The pool's threads never end, so dlclose must not unmap their code.
  target_link_options(restride PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)
endif()

# A unity build keeps these apart: the emulated GPU replaces absent.cpp's object, and c_api.cpp has a using-directive.
set_property(SOURCE cuda/absent.cpp c_api.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

# Lets a choice between floats be vectorised. It changes no result, and conversions run with traps off.
set_property(SOURCE cpu/kernels/convert.cpp PROPERTY COMPILE_OPTIONS -fno-trapping-math)

# Compiles the kernels for one instruction set; the remaining arguments are its compiler flags.
function(restride_add_kernels isa)
  add_library(restride_${isa} OBJECT ${kernel_sources})
  set_target_properties(restride_${isa} PROPERTIES UNITY_BUILD OFF)  # Their time goes on code, not on headers.
  target_include_directories(restride_${isa} PRIVATE .)
  target_compile_definitions(restride_${isa} PRIVATE RESTRIDE_TARGET=${isa})
  # Kernels never throw. With exceptions they would emit their own, hidden copy of `Error`, and the linker might keep it.
  target_compile_options(restride_${isa} PRIVATE ${compile_options} -fno-exceptions -falign-loops=64 ${ARGN})
  target_link_libraries(restride_${isa} PRIVATE restride_layout)
  target_sources(restride PRIVATE $<TARGET_OBJECTS:restride_${isa}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Each set has kernels of its own, which must not depend on whether the user's flags allow AVX-512.
  restride_add_kernels(baseline -mno-avx512f)
  restride_add_kernels(avx2 -mavx2 -mf16c -mno-avx512f)
  list(FILTER kernel_sources EXCLUDE REGEX "/convert.cpp$")  # It shares those of AVX2.
  restride_add_kernels(avx512 -mavx512vbmi -mavx512bw -mavx512vl -mf16c)
  # With AddressSanitizer, Clang 14 forwards a copy through a mask register of another width, and crashes.
  target_compile_options(restride_avx512 PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-mllvm -disable-copyprop>")
else()
  restride_add_kernels(baseline)
endif()

# The CUDA back end but for its calls of the runtime. It is plain C++, which the tests also link to an emulator.
add_library(restride_cuda_host OBJECT EXCLUDE_FROM_ALL ${cuda_sources})
target_include_directories(restride_cuda_host PRIVATE .)
target_compile_options(restride_cuda_host PRIVATE ${compile_options})
target_link_libraries(restride_cuda_host PRIVATE restride_layout)

if(restride_has_cuda)
  add_library(restride_cuda_runtime OBJECT cuda/runtime.cu)
  target_include_directories(restride_cuda_runtime PRIVATE . ${PROJECT_SOURCE_DIR}/include)
  # Conversions give the CPU's bits only if nothing is fused or flushed to zero.
  target_compile_options(restride_cuda_runtime PRIVATE --fmad=false --ftz=false)
  if(RESTRIDE_BUILD_TESTS)
    target_compile_options(restride_cuda_runtime PRIVATE -Xptxas=--warn-on-spills,--warn-on-local-memory-usage,-Werror)
  endif()
  target_sources(restride PRIVATE $<TARGET_OBJECTS:restride_cuda_host> $<TARGET_OBJECTS:restride_cuda_runtime>)
  target_link_libraries(restride PRIVATE ${restride_cuda_libraries})
  if(BUILD_SHARED_LIBS)  # One object that hid `Error` would hide it in the whole library.
    set_property(TARGET restride_cuda_host restride_cuda_runtime APPEND PROPERTY COMPILE_DEFINITIONS RESTRIDE_SHARED)
  endif()
else()
  target_sources(restride PRIVATE cuda/absent.cpp)
endif()
