# Other projects' headers that the vocabulary is tested against. With Python_EXECUTABLE set, as the presets do, they
# come from that environment's "test" dependency group and are required; otherwise a test that lacks one is left out.
if(Python_EXECUTABLE)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import sysconfig; print(sysconfig.get_path('purelib'), end='')"
                  OUTPUT_VARIABLE site_packages)
  set(required REQUIRED)
endif()
find_path(RESTRIDE_DLPACK_INCLUDE dlpack/dlpack.h PATHS ${site_packages}/tvm_ffi/include NO_DEFAULT_PATH ${required})
find_path(RESTRIDE_MDSPAN_INCLUDE cuda/std/mdspan PATHS ${site_packages}/nvidia/cu13/include/cccl NO_DEFAULT_PATH
          ${required})

function(restride_give_headers source variable)
  if(${variable})
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "-isystem;${${variable}}")
  else()
    message(WARNING "Leaving out ${source}: use the dev preset, or set ${variable}")
    set_source_files_properties(${source} PROPERTIES HEADER_FILE_ONLY ON)
  endif()
endfunction()

restride_give_headers(vocabulary/dlpack_test.cpp RESTRIDE_DLPACK_INCLUDE)
restride_give_headers(vocabulary/mdspan_test.cpp RESTRIDE_MDSPAN_INCLUDE)
