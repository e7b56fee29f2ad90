# Hidden visibility does not cover the standard library's templates, nor a static library that is linked in. Left
# exported, they could be bound to another library's copy, built by another compiler.

# Lets a shared library or a module export only the symbols that match the remaining arguments, which are globs.
function(restride_export_only target)
  if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    return()
  endif()
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.exports)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${ARGN}; local: *; };\n")
  target_link_options(${target} PRIVATE "LINKER:--version-script=${script}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()
