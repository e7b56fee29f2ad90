# What `cmake --install` lays down: the library, its headers, and the files that find_package and pkg-config read.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/restride)

set_target_properties(restride_layout PROPERTIES EXPORT_NAME layout)
install(TARGETS restride restride_layout EXPORT restride INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/restride TYPE INCLUDE)
install(EXPORT restride NAMESPACE restride:: FILE restride-targets.cmake DESTINATION ${package_dir})

write_basic_package_version_file(restride-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/restride-config.cmake ${PROJECT_BINARY_DIR}/restride-config-version.cmake
        DESTINATION ${package_dir})

# Paths are relative to the file itself, so that the installation can be moved.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
# A C compiler does not link the C++ runtime that the static library needs.
if(NOT BUILD_SHARED_LIBS)
  set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(REMOVE_ITEM runtime ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})
  list(TRANSFORM runtime PREPEND " -l")
  list(TRANSFORM restride_cuda_libraries PREPEND " " OUTPUT_VARIABLE cuda_flags)
  string(CONCAT runtime_flags ${cuda_flags} ${runtime} " -pthread")
endif()
configure_file(cmake/restride.pc.in restride.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/restride.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
