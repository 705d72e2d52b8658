/* All of Doppel's native interface. Every call works both live and simulated. */
#pragma once

#include <doppel/compute.h>
