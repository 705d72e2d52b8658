/* Ending a job that must not go on. Programs that checkpoint seldom look at what the calls return. */
#pragma once

#include "realm/realm.h"

/* For good, even under --restart-on any, with DP_EXIT_USAGE and this one line. */
_Noreturn void dp_stop_job(struct dp_process *self, const char *format, ...) DP_PRINTF(2);
