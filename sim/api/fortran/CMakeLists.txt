# libdoppel-fortran.a, mpif.h and the modules. The library is static so that it and its common block are each
# program's own, however many programs share a simulation.
set(modules lib/doppel/fortran)
set(CMAKE_Fortran_MODULE_DIRECTORY "${PROJECT_BINARY_DIR}/${modules}")
file(MAKE_DIRECTORY "${CMAKE_Fortran_MODULE_DIRECTORY}")

set(base "${PROJECT_SOURCE_DIR}/sim/base")
add_executable(fortran_generator generate.c table.c "${base}/error.c" "${base}/os/files.c" "${base}/heap.c" "${base}/text/text.c")
target_link_libraries(fortran_generator PRIVATE doppel_strict ${CMAKE_DL_LIBS})
set_target_properties(fortran_generator PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

set(inputs "${PROJECT_SOURCE_DIR}/sim/include/mpi.h" "${CMAKE_CURRENT_SOURCE_DIR}/mpi.table")
add_custom_command(OUTPUT bindings.c mpi.f90 mpif.h "${CMAKE_Fortran_MODULE_DIRECTORY}/mpif.h"
  COMMAND fortran_generator ${inputs}
  COMMAND "${CMAKE_COMMAND}" -E copy mpif.h "${CMAKE_Fortran_MODULE_DIRECTORY}"
  DEPENDS fortran_generator ${inputs} VERBATIM)

add_library(doppel-fortran STATIC bindings.c clocks.c regions.c mpi.f90 veloc.f90)
set_target_properties(doppel-fortran PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_link_libraries(doppel-fortran PRIVATE doppel_strict INTERFACE mpi_abi veloc-client)
target_include_directories(doppel-fortran PUBLIC "${CMAKE_Fortran_MODULE_DIRECTORY}")

# A deadlock report would otherwise name a line of the bindings as the program's.
target_compile_options(doppel-fortran PRIVATE -g0)

# The standard calls common blocks obsolescent, but mpif.h has no other way to share a variable.
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/mpi.f90" PROPERTIES COMPILE_OPTIONS "-std=gnu;-Wno-pedantic")

# ISO_Fortran_binding.h belongs to the Fortran compiler.
execute_process(COMMAND "${CMAKE_Fortran_COMPILER}" -print-file-name=include
  OUTPUT_VARIABLE compiler_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
set_source_files_properties(regions.c PROPERTIES COMPILE_OPTIONS "-idirafter${compiler_headers}")

install(TARGETS doppel-fortran ARCHIVE DESTINATION lib)
install(DIRECTORY "${CMAKE_Fortran_MODULE_DIRECTORY}/" DESTINATION ${modules})
