/* What an exploration does to a run: delays, faults and the loss of buffering, drawn at random. */
#pragma once

#include "base/random.h"
#include "runtime/options.h"

#include <jansson.h>

enum { DP_MOST_DISTURBANCES = 8 };

/* An option of `doppel run`. Each stands alone, so that any can be left out. */
struct dp_disturbance {
    const char *option, *value;
    double cost; /* the most time that it can add to a sound run, other than by a restart */
};

struct dp_plan {
    struct dp_disturbance items[DP_MOST_DISTURBANCES];
    size_t count;
};

/* What is known of the job, to aim with. */
struct dp_target {
    struct dp_heap *heap;
    struct dp_random random;
    int most_faults;
    double longest_cut; /* that a job must bear */
    int ranks;
    double makespan, messages;
    bool takes_checkpoints;
    struct dp_words hosts, versions; /* seen so far */
};

/* From the report of a run that nothing disturbed. */
struct dp_target dp_target_of(const struct dp_options *job, const json_t *report);

/* A report names the hosts that faults struck and the versions that came back. Later plans aim at them. */
void dp_target_learn(struct dp_target *target, const json_t *report);

struct dp_plan dp_plan_draw(struct dp_target *target);
