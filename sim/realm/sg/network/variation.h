/* Follows a platform's profiles. */
#pragma once

#include "realm/sg/world.h"

/* Before the run. Fails if a profile is for no host or link, or the network model cannot follow it. */
bool dp_variations_start(struct dp_world *world, struct dp_error *error);
