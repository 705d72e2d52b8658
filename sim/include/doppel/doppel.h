/* All of Doppel's native interface. Every call works both live and simulated. */
#pragma once

#include <doppel/checkpoint.h>
#include <doppel/compute.h>
