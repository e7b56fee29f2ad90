# Settles RESTRIDE_CUDA: sets restride_has_cuda and, if that is true, finds the compiler and the runtime.
set(RESTRIDE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "The GPUs to compile for, as in CMAKE_CUDA_ARCHITECTURES")

set(restride_least_cuda 12)  # The first to compile C++20.
string(TOUPPER "${RESTRIDE_CUDA}" restride_has_cuda)
if(restride_has_cuda STREQUAL AUTO)
  set(restride_has_cuda OFF)
  if(NOT CMAKE_CROSSCOMPILING)
    include(CheckLanguage)
    check_language(CUDA)
    if(CMAKE_CUDA_COMPILER)
      execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE restride_nvcc_version)
      if(restride_nvcc_version MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL restride_least_cuda)
        set(restride_has_cuda ON)
      endif()
    endif()
  endif()
elseif(NOT restride_has_cuda MATCHES "^(ON|OFF|TRUE|FALSE|YES|NO|1|0)$")
  message(FATAL_ERROR "RESTRIDE_CUDA is '${RESTRIDE_CUDA}'; it must be ON, OFF or AUTO")
endif()

if(restride_has_cuda)
  # A search that failed in an earlier configuration must not stand in the way.
  if(NOT CMAKE_CUDA_COMPILER)
    unset(CMAKE_CUDA_COMPILER CACHE)
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit ${restride_least_cuda} REQUIRED)
  set(CMAKE_CUDA_ARCHITECTURES ${RESTRIDE_CUDA_ARCHITECTURES})
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_EXTENSIONS OFF)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)  # Debian 12's does not know that nvcc has C++20.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  endif()
  set(CMAKE_CUDA_VISIBILITY_PRESET hidden)

  # The static runtime loads the driver when first called, so the library works without one. It is linked by its path,
  # so that the projects which use restride need neither enable CUDA nor find the toolkit.
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)
  get_target_property(restride_cuda_libraries CUDA::cudart_static IMPORTED_LOCATION)
  list(APPEND restride_cuda_libraries -ldl -lrt)
endif()
message(STATUS "restride: CUDA back end ${restride_has_cuda}")
