find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(restride_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN restride ${bindings})
set_target_properties(restride_python PROPERTIES OUTPUT_NAME _core)
restride_export_only(restride_python PyInit__core)
target_include_directories(restride_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(restride_python PRIVATE RESTRIDE_VERSION="${PROJECT_VERSION}")
target_compile_options(restride_python PRIVATE -Wall -Wextra -Wshadow)
target_link_libraries(restride_python PRIVATE restride::restride Python::NumPy)
# A small copy spends most of its time in these files, so they are built for speed; the others for size.
set(hot_bindings arguments array capsule copy job numpy order public_function result streams threads torch)
list(TRANSFORM hot_bindings REPLACE "(.+)" "bindings/\\1.cpp")
set_source_files_properties(${hot_bindings} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

install(TARGETS restride_python LIBRARY DESTINATION restride COMPONENT python EXCLUDE_FROM_ALL)

if(TARGET restride_emulated_cuda)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/python/gpu/emulated emulated EXCLUDE_FROM_ALL)
endif()
