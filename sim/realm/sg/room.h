/* Room in one process for many ranks. */
#pragma once

#include "realm/sg/guest/guest.h"

/* Before the first actor starts. Refuses ranks that surely do not fit, and names the limit. */
bool dp_make_room(int ranks, int other_actors, struct dp_footprint globals, struct dp_error *error);
