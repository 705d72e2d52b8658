# cmake -DNM=PROGRAM -DUSERS=FILES -DOUTPUT=FILE -P Private.cmake
#
# Writes a linker script that exports each private symbol that USERS import. With one @, a version is not the
# symbol's default: the loader finds it for those who ask for it, and the linker offers it to no program.
execute_process(COMMAND "${NM}" --dynamic --undefined-only ${USERS} OUTPUT_VARIABLE imports COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "dp_[a-z0-9_]+@DOPPEL_PRIVATE" symbols "${imports}")
list(REMOVE_DUPLICATES symbols)
list(FILTER symbols EXCLUDE REGEX "^dp_mpi_") # libmpi_abi's
set(script "")
foreach(symbol IN LISTS symbols)
  string(REGEX REPLACE "@.*" "" name "${symbol}")
  string(APPEND script "\"${symbol}\" = ${name};\n")
endforeach()
file(WRITE "${OUTPUT}" "${script}")
