find_package(GTest REQUIRED)

# One program per folder, which mirrors a layer; the remaining arguments are the libraries that it links.
function(restride_add_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_tests ${sources})
  target_include_directories(${folder}_tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  # Tests take longer to optimise than to run.
  target_compile_options(${folder}_tests PRIVATE -O1 -ffp-contract=off -Wall -Wextra)
  target_link_libraries(${folder}_tests PRIVATE GTest::gmock GTest::gtest_main ${ARGN})
  add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
endfunction()

restride_add_tests(vocabulary restride::layout)
restride_add_tests(plan restride::restride)
restride_add_tests(convert restride::restride)
restride_add_tests(cpu restride::restride)
restride_add_tests(api restride::restride)
