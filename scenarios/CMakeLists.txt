# Shipped platforms, scenarios and their programs, under share/doppel in the build tree as when installed.
set(share "${PROJECT_BINARY_DIR}/share/doppel")

file(GLOB inputs CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" *.* "${PROJECT_SOURCE_DIR}/platforms/*.*")
list(FILTER inputs EXCLUDE REGEX "/(CMakeLists\\.txt|demo\\.sh|\\..*)$|~$")
foreach(input IN LISTS inputs)
  configure_file("${PROJECT_SOURCE_DIR}/${input}" "${share}/${input}" COPYONLY)
  get_filename_component(folder "${input}" DIRECTORY)
  install(FILES "${PROJECT_SOURCE_DIR}/${input}" DESTINATION "share/doppel/${folder}")
endforeach()

configure_file(demo.sh "${share}/demo.sh" COPYONLY)
install(PROGRAMS demo.sh DESTINATION share/doppel)

# All but the tests.
add_custom_target(product DEPENDS doppel_command doppelcc doppelcxx mpiexec man_pages)

doppel_sources(programs scenarios/programs)
if(DOPPEL_FORTRAN)
  add_dependencies(product doppelfc)
  list(APPEND programs "${CMAKE_CURRENT_SOURCE_DIR}/programs/heat_fortran.f90")
endif()
foreach(source IN LISTS programs)
  get_filename_component(name "${source}" NAME_WE)
  doppel_add_program(${name} "${source}" "${share}/scenarios/programs")
  set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN/../../../../lib" BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(product ${name})
  install(TARGETS ${name} RUNTIME DESTINATION share/doppel/scenarios/programs)
endforeach()
