# libdoppel-fortran.a, mpif.h and the modules. The library is static so that it and its common block are each
# program's own, however many programs share a simulation.
set(modules lib/doppel/fortran)
set(CMAKE_Fortran_MODULE_DIRECTORY "${PROJECT_BINARY_DIR}/${modules}")
file(MAKE_DIRECTORY "${CMAKE_Fortran_MODULE_DIRECTORY}")

# What api/mpi has generated.
set(generated "${CMAKE_CURRENT_BINARY_DIR}/../mpi")
cmake_path(NORMAL_PATH generated)
set_source_files_properties("${generated}/fortran.c" "${generated}/mpi.f90" PROPERTIES GENERATED ON)
add_custom_command(OUTPUT "${CMAKE_Fortran_MODULE_DIRECTORY}/mpif.h"
  COMMAND "${CMAKE_COMMAND}" -E copy "${generated}/mpif.h" "${CMAKE_Fortran_MODULE_DIRECTORY}"
  DEPENDS "${generated}/mpif.h" VERBATIM)

add_library(doppel-fortran STATIC "${generated}/fortran.c" "${generated}/mpi.f90" clocks.c regions.c veloc.f90
            "${CMAKE_Fortran_MODULE_DIRECTORY}/mpif.h")
add_dependencies(doppel-fortran mpi_bindings)
set_target_properties(doppel-fortran PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_link_libraries(doppel-fortran PRIVATE doppel_strict INTERFACE mpi_abi veloc-client)
target_include_directories(doppel-fortran PUBLIC "${CMAKE_Fortran_MODULE_DIRECTORY}")

# A deadlock report would otherwise name a line of the bindings as the program's.
target_compile_options(doppel-fortran PRIVATE -g0)

# The standard calls common blocks obsolescent, but mpif.h has no other way to share a variable.
set_source_files_properties("${generated}/mpi.f90" PROPERTIES COMPILE_OPTIONS "-std=gnu;-Wno-pedantic")

# ISO_Fortran_binding.h belongs to the Fortran compiler.
execute_process(COMMAND "${CMAKE_Fortran_COMPILER}" -print-file-name=include
  OUTPUT_VARIABLE compiler_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
set_source_files_properties(regions.c PROPERTIES COMPILE_OPTIONS "-idirafter${compiler_headers}")

install(TARGETS doppel-fortran ARCHIVE DESTINATION lib)
install(DIRECTORY "${CMAKE_Fortran_MODULE_DIRECTORY}/" DESTINATION ${modules})
