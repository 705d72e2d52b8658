# doppel_add_test(NAME <name> SCENARIO <file or directory> [PROGRAM <target>] [LIVE])
#
# Adds `doppel test` to the project's ctest. PROGRAM stands in for the program of the scenario's first job, so
# that the scenario need not know where the build puts it. LIVE runs it on this machine.
find_program(DOPPEL_COMMAND doppel HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" NO_DEFAULT_PATH REQUIRED)

function(doppel_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "LIVE" "NAME;SCENARIO;PROGRAM" "")
  if(NOT arg_NAME OR NOT arg_SCENARIO OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Usage: doppel_add_test(NAME <name> SCENARIO <file> [PROGRAM <target>] [LIVE])")
  endif()
  get_filename_component(scenario "${arg_SCENARIO}" ABSOLUTE)
  set(options)
  if(arg_PROGRAM)
    list(APPEND options --set "program=$<TARGET_FILE:${arg_PROGRAM}>")
  endif()
  if(arg_LIVE)
    list(APPEND options --live)
  endif()
  add_test(NAME "${arg_NAME}" COMMAND "${DOPPEL_COMMAND}" test "${scenario}" ${options})
endfunction()
