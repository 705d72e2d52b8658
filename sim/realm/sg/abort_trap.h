/* SimGrid meets some bad input by aborting, crashing or exiting. While the trap is set, its chatter is
 * hidden, and any of those ends the process with one line and DP_EXIT_USAGE. */
#pragma once

#include "base/error.h"

/* The line is `context` and then SimGrid's last words, or `fallback` if it had none. The directory `litter`
 * is removed then, unless it is null. All three outlive the abort trap. */
void dp_abort_trap_set(const char *context, const char *fallback, const char *litter);

/* Also takes away the signal handlers that SimGrid has installed meanwhile. */
void dp_abort_trap_clear(void);

/* Cuts one of SimGrid's messages down to what a dp_error may hold. */
void dp_abort_trap_tidy(struct dp_error *error);
