/* The crashes that a model or a log brings: of single hosts under --mtbf, of whole racks under --rack-mtbf,
 * and those of --failure-log. */
#pragma once

#include "base/random.h"
#include "runtime/placement/placement.h"

/* A renewal process over all of the job's hosts or racks together. Its clock stops while the job is down, so
 * runs that share a seed meet the same failures after the same running time, whatever else differs. */
struct dp_crash_source {
    double mtbf; /* of one group; not above 0 if the source is idle */
    int group_size, group_count;
    struct dp_random gaps, victims;
    double due_at;
};

struct dp_crashes {
    const struct dp_options *options;
    const struct dp_machine *machine;
    const struct dp_placement *placement;
    struct dp_crash_source sources[2];
    double paused_at;  /* DP_FOREVER while the job runs */
    int *logged_hosts; /* for each failure of the log */
    size_t next_logged;
    int *victims;
};

/* Refuses a log that names a host which the machine lacks. */
bool dp_crashes_init(struct dp_crashes *crashes, const struct dp_machine *machine,
                     const struct dp_options *options, const struct dp_placement *placement,
                     struct dp_error *error);

void dp_crashes_pause(struct dp_crashes *crashes, double now);
void dp_crashes_resume(struct dp_crashes *crashes, double now);

/* The job has gained or lost hosts. */
void dp_crashes_recount(struct dp_crashes *crashes, double now);

/* On the job's clock. */
double dp_crashes_next(const struct dp_crashes *crashes);

/* Takes the next crash. Returns how many hosts it strikes, which are in `victims`. */
size_t dp_crashes_take(struct dp_crashes *crashes);
