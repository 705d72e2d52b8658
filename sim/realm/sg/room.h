/* Room in one process for many ranks. */
#pragma once

#include "realm/sg/rank/sim_rank.h"

/* Refuses further ranks that surely do not fit, and names the limit. */
bool dp_check_room(int ranks, struct dp_footprint globals, struct dp_error *error);

/* The same before the first actor starts, when limits can still be raised for them. */
bool dp_make_room(int ranks, struct dp_footprint globals, struct dp_error *error);
