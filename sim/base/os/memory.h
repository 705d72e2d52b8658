/* What fits in memory. Sizes are bytes. */
#pragma once

#include "base/error.h"

struct dp_memory_use {
    double at_start, now; /* what was available */
    double largest_run;   /* the peak of any that has ended, or 0 */
    double seconds;       /* since the start */
    int busy;
};

/* To this process, within its control groups' limits. Infinite if the system does not say. */
double dp_memory_available(void);

/* Refuses a need for `resident` more bytes, and `reserved` more of address space, naming the limit that it
 * would pass. */
bool dp_memory_check(double resident, double reserved, struct dp_error *error);

/* Until a run has ended nobody knows what one takes, so they start a second apart and get room to double. */
bool dp_memory_fits_another(const struct dp_memory_use *use);
