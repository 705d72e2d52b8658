/* What the MPI front offers to other fronts whose calls take a communicator. */
#pragma once

#include "message/team.h"

#include <mpi.h>

/* The running rank's team for `comm`. Null if the handle is invalid or MPI is not running. */
struct dp_team *dp_mpi_team(MPI_Comm comm);

/* With one @ it is not the default version, so the linker offers it to no program. */
__asm__(".symver dp_mpi_team, dp_mpi_team@DOPPEL_PRIVATE");
