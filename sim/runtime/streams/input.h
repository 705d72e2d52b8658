/* A job's standard input, which each incarnation reads from its start, as a resubmitted job would. */
#pragma once

#include "base/error.h"

struct dp_input;

/* `source` may be -1 for none. */
struct dp_input *dp_input_open(int source, bool may_restart);

/* Gives the descriptor for the next incarnation, once the last one's reader has ended. A terminal is not
 * replayed. Fails if what was read could not be kept. */
bool dp_input_rewind(struct dp_input *input, int *descriptor, struct dp_error *error);

/* Null is harmless. */
void dp_input_close(struct dp_input *input);
