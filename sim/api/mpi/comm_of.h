/* What the MPI front offers to other fronts whose calls take a communicator. */
#pragma once

#include "message/comm.h"

#include <mpi.h>

/* The running rank's communicator for `comm`. Null if the handle is invalid or MPI is not running. */
struct dp_comm *dp_mpi_communicator(MPI_Comm comm);

/* With one @ it is not the default version, so the linker offers it to no program. */
__asm__(".symver dp_mpi_communicator, dp_mpi_communicator@DOPPEL_PRIVATE");
