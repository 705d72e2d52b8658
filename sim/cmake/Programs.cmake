# Builds SOURCE as its wrapper would, into DIRECTORY, under the file's own name.
function(doppel_add_program target source directory)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${target} "${source}")
  set_target_properties(${target} PROPERTIES OUTPUT_NAME "${name}" RUNTIME_OUTPUT_DIRECTORY "${directory}")
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/sim/include" "${PROJECT_BINARY_DIR}/include")
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_compile_options(${target} PRIVATE -Wall -Wextra -fstack-clash-protection)
  target_link_options(${target} PRIVATE LINKER:--no-as-needed)
  if(source MATCHES "\\.f90$")
    target_link_libraries(${target} PRIVATE doppel-fortran doppel_strict)
    target_compile_options(${target} PRIVATE -ffp-contract=off) # as in standard C
  endif()
  # A test's program may reach inside.
  file(STRINGS "${source}" private_names REGEX "(^|[^a-z])dp_")
  set(core doppel)
  if(private_names)
    set(core doppel_whole)
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags) # to win over the search path of `doppel run`
  endif()
  add_dependencies(${target} doppel)
  target_link_libraries(${target} PRIVATE mpi_abi veloc-client ${core} m -Wl,--as-needed pvm3 -Wl,--no-as-needed)
endfunction()
