# Linked ahead of the static library, this puts the CUDA back end on an emulated GPU, whether or not there is an nvcc.
add_library(restride_emulated_cuda OBJECT emulated_kernels.cpp emulated_runtime.cpp)
target_sources(restride_emulated_cuda INTERFACE $<TARGET_OBJECTS:restride_cuda_host>)
add_dependencies(restride_emulated_cuda restride_cuda_host)

# What must hold on any GPU. The emulator's tests run them, and so does gpu_tests.
add_library(restride_gpu_checks OBJECT memory.cpp layout_checks.cpp conversion_checks.cpp stream_checks.cpp)

foreach(target restride_emulated_cuda restride_gpu_checks)
  target_include_directories(${target} PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -O0 -ffp-contract=off -Wall -Wextra)
  target_link_libraries(${target} PRIVATE restride::layout)
endforeach()
# Only these take longer to run than to optimise.
set_property(SOURCE emulated_kernels.cpp memory.cpp PROPERTY COMPILE_OPTIONS -O1)

if(restride_has_cuda)
  add_executable(gpu_tests real_gpu.cu native_casts_check.cu)
  target_compile_options(gpu_tests PRIVATE --fmad=false --ftz=false)
  target_include_directories(gpu_tests PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(gpu_tests PRIVATE restride_gpu_checks restride::restride)
  if(RESTRIDE_BUILD_TESTS)
    set_target_properties(gpu_tests PROPERTIES EXCLUDE_FROM_ALL OFF)
  endif()
endif()
