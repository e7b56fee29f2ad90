# The extension's own objects, linked to the emulated GPU: a file for RESTRIDE_EMULATED_MODULE to name.
add_library(restride_python_emulated MODULE runtime.cpp $<TARGET_OBJECTS:restride_python>)
set_target_properties(restride_python_emulated PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(restride_python_emulated PRIVATE ${PROJECT_SOURCE_DIR}/src)
get_target_property(libraries restride_python LINK_LIBRARIES)
target_link_libraries(restride_python_emulated PRIVATE restride_emulated_cuda ${libraries})
