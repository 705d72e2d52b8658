# What is installed beside the programs and libraries. The build tree has it all too, in the same places.
include(CMakePackageConfigHelpers)

# Fills in the template SOURCE, and puts it at PATH under the prefix.
function(doppel_provide source path)
  configure_file("${source}" "${PROJECT_BINARY_DIR}/${path}" @ONLY)
  get_filename_component(folder "${path}" DIRECTORY)
  install(FILES "${PROJECT_BINARY_DIR}/${path}" DESTINATION "${folder}")
endfunction()

# The CMake package.
set(package lib/cmake/Doppel)
doppel_provide(DoppelConfig.cmake.in ${package}/DoppelConfig.cmake)
doppel_provide(DoppelTest.cmake ${package}/DoppelTest.cmake)
write_basic_package_version_file(version.cmake COMPATIBILITY SameMajorVersion)
doppel_provide("${CMAKE_CURRENT_BINARY_DIR}/version.cmake" ${package}/DoppelConfigVersion.cmake)

# The pkg-config files.
function(doppel_provide_module name interface libraries)
  list(JOIN DOPPEL_PROGRAM_FLAGS " " compile_flags)
  list(JOIN DOPPEL_SANITIZER_FLAGS " " sanitizer_flags)
  doppel_provide(module.pc.in lib/pkgconfig/${name}.pc)
endfunction()
doppel_provide_module(doppel "native" "-ldoppel")
doppel_provide_module(doppel-mpi "MPI" "-lmpi_abi")
doppel_provide_module(doppel-veloc "VeloC" "-lmpi_abi -lveloc-client")
doppel_provide_module(doppel-pvm "PVM" "-lpvm3")

doppel_provide(completion.bash share/bash-completion/completions/doppel)

# The man pages, from what each command's --help prints.
set(commands doppel_command doppelcc doppelcxx)
if(DOPPEL_FORTRAN)
  list(APPEND commands doppelfc)
endif()
set(pages share/man/man1)
add_custom_command(OUTPUT "${PROJECT_BINARY_DIR}/${pages}/doppel.1"
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/make-pages" "${PROJECT_BINARY_DIR}/bin" "${PROJECT_BINARY_DIR}/${pages}"
  DEPENDS ${commands} doppel make-pages page.awk VERBATIM)
add_custom_target(man_pages ALL DEPENDS "${PROJECT_BINARY_DIR}/${pages}/doppel.1")
install(DIRECTORY "${PROJECT_BINARY_DIR}/${pages}/" DESTINATION ${pages})
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs/" DESTINATION share/doc/doppel)

# The Debian package. Its prefix is private, so that mpi.h and the libraries hide no other MPI's or PVM's.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME doppel)
set(CPACK_PACKAGE_CONTACT "Doppel's maintainers <doppel@example.invalid>" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CPACK_PACKAGING_INSTALL_PREFIX /usr/lib/doppel)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_SOURCE_DIR}/DebianLinks.cmake")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "An MPI, VeloC or PVM program is built once. It then runs on a SimGrid platform
or live on this machine, with faults injected in either.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What no ELF header tells: the wrappers run compilers.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc, libc6-dev")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, gfortran")
include(CPack)
