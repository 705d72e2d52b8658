/* The `cut` and `slow` faults, as the machine carries them out. */
#pragma once

#include "realm/sg/world.h"

bool dp_outage_check(struct dp_machine *machine, const struct dp_outage *outage, struct dp_error *error);
void dp_outage_begin(struct dp_machine *machine, const struct dp_outage *outage);
