/* The options that disturb a simulated job's messages within what MPI allows. */
#pragma once

#include "runtime/launch/options.h"

/* '[from=RANK] [to=RANK] [frame=N] by=TIME' */
bool dp_parse_delay(struct dp_options *options, void *field, const char *value, struct dp_error *error);

bool dp_parse_unbuffered(struct dp_options *options, void *field, const char *value, struct dp_error *error);
