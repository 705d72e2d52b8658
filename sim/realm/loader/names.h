/* Libraries that are known by their names. Each list holds shell patterns between blanks. */
#pragma once

#include <stdbool.h>

/* Those of Doppel's that take over a program's start. */
#define DP_ENTRY_LIBRARIES "libdoppel.so* libmpi_abi.so* libveloc-client.so* libpvm3.so.1*"

#define DP_OTHER_MPI_LIBRARIES "libmpi.so* libmpich.so* libmpi_ibm.so* liblam.so*"

bool dp_library_is_among(const char *name, const char *patterns);
