/* Libraries that are known by their names. Each list holds shell patterns between blanks. */
#pragma once

#include <stdbool.h>

/* Those of Doppel's that take over a program's start. */
#define DP_ENTRY_LIBRARIES "libdoppel.so* libmpi_abi.so* libveloc-client.so* libpvm3.so.1*"

/* Python's wheels put a hash after a dash. */
#define DP_OTHER_MPI_LIBRARIES                                                                            \
    "libmpi.so* libmpi-*.so* libmpich.so* libmpich-*.so* libmpi_cray.so* libmpi_gnu*.so* libmpi_ibm.so* " \
    "libmpi_intel.so* libmpi_mt.so* liblam.so*"

#define DP_BEFORE_OTHER_MPI "the program loads "
#define DP_AFTER_OTHER_MPI \
    ", which is another MPI: build it, and every library of its that uses MPI, with doppelcc"
#define DP_OTHER_MPI_FORMAT DP_BEFORE_OTHER_MPI "%s" DP_AFTER_OTHER_MPI

bool dp_library_is_among(const char *name, const char *patterns);

/* The file name of another MPI that this process has loaded by now, or null. */
const char *dp_loaded_other_mpi(void);
