/* When faults strike: those that the user listed, each once, and random crashes under --mtbf. */
#pragma once

#include "base/random.h"
#include "runtime/placement.h"

struct dp_planned_fault {
    const struct dp_fault *fault;
    int *hosts; /* the machine's numbers for fault->hosts */
    enum { DP_FAULT_PENDING, DP_FAULT_FIRED, DP_FAULT_MISSED } state;
};

struct dp_fault_schedule {
    struct dp_heap *heap;
    double origin; /* of the job's clock, on the machine's */
    struct dp_planned_fault *faults;
    size_t count;
    struct dp_trigger *triggers;

    /* The hosts' failures together are one Poisson process, on a clock that stops while the job is down. So
     * runs that share a seed meet the same failures after the same running time, whatever else differs. */
    double job_mtbf; /* not above 0 if there are no random crashes */
    struct dp_random gaps, victims;
    double random_crash_at;
};

/* Refuses a fault whose victim does not exist. */
bool dp_fault_schedule_init(struct dp_fault_schedule *schedule, struct dp_machine *machine,
                            const struct dp_options *options, const struct dp_placement *placement,
                            struct dp_error *error);

/* For an incarnation that starts now: lists its triggers in `job`, and draws its random crash. */
void dp_fault_schedule_arm(struct dp_fault_schedule *schedule, const struct dp_placement *placement,
                           double now, struct dp_job *job);

/* The pending fault with the earliest at=, the first listed among equals. Null if there is none. */
struct dp_planned_fault *dp_fault_schedule_next(const struct dp_fault_schedule *schedule);

/* Takes the random crash that is due, and returns the node that it strikes. */
int dp_fault_schedule_take_random(struct dp_fault_schedule *schedule, int node_count);

/* Draws the next random crash. The gaps have no memory, so one that a failure cut short can be drawn afresh.
 */
void dp_fault_schedule_draw(struct dp_fault_schedule *schedule, double now);
