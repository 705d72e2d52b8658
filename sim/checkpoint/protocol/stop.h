/* Ending a job that must not go on. Programs that checkpoint seldom look at what the calls return. */
#pragma once

#include "realm/realm.h"

/* For good, even under --restart-on any, with DP_EXIT_USAGE and this one line. */
#define dp_stop_job(self, ...) dp_end_job(self, DP_CONTROL_STOP, DP_EXIT_USAGE, __VA_ARGS__)
