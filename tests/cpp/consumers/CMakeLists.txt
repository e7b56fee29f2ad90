# Programs that are built as other people's would be, so without GoogleTest.
set(strict -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)
if(RESTRIDE_DLPACK_INCLUDE)
  set(official_dlpack -isystem${RESTRIDE_DLPACK_INCLUDE})
endif()

# The remaining arguments are compiler flags.
function(restride_add_consumer name source library)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
  target_compile_options(${name} PRIVATE -O0 ${strict} ${ARGN})
  target_link_libraries(${name} PRIVATE ${library})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

restride_add_consumer(c_api c_api.c restride::restride)
restride_add_consumer(c_api_official_dlpack c_api.c restride::restride ${official_dlpack})
restride_add_consumer(own_threads own_threads.cpp restride::restride -fno-exceptions -fno-rtti)
restride_add_consumer(no_exceptions no_exceptions.cpp restride::layout -fno-exceptions -fno-rtti ${official_dlpack})

# Never built: this gives clang-tidy the file's flags.
add_library(dangling_view OBJECT EXCLUDE_FROM_ALL dangling_view.cpp)
target_link_libraries(dangling_view PRIVATE restride::layout)

find_program(RESTRIDE_CLANG clang++)
if(RESTRIDE_CLANG)
  add_test(NAME clang_headers
           COMMAND ${RESTRIDE_CLANG} -std=c++20 -fsyntax-only ${strict} ${official_dlpack}
                   -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/no_exceptions.cpp)
  add_test(NAME dangling_view
           COMMAND ${RESTRIDE_CLANG} -std=c++20 -fsyntax-only -Xclang -verify -Xclang -verify-ignore-unexpected=note
                   -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/dangling_view.cpp)
endif()
