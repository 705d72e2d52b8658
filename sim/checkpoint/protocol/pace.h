/* Marks a rank's way through a phase, so that a fault aimed at `progress=0.5` finds half of the work done. */
#pragma once

#include "realm/realm.h"

struct dp_pace {
    struct dp_process *self;
    enum dp_phase phase;
    int version;
    uint64_t total, done; /* bytes */
    double next;          /* the next progress at which to mark */
};

/* Marks progress 0. Progress 1 is the caller's to mark, once the phase has had its effect. */
struct dp_pace dp_pace_start(struct dp_process *self, enum dp_phase phase, int version, uint64_t total);

/* How many of `wanted` bytes to move before asking again. A null pace allows them all. */
size_t dp_pace_allow(struct dp_pace *pace, size_t wanted);

/* Spends a fixed time in place of the phase's work. */
void dp_pace_sleep(struct dp_process *self, enum dp_phase phase, int version, double seconds);
