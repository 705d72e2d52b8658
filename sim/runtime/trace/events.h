/* A finished trace, as the formats see it. */
#pragma once

#include "realm/trace.h"

#include <stdio.h>

/* Spans on one track of one task never overlap. */
enum dp_track { DP_TRACK_CALLS, DP_TRACK_PHASES, DP_TRACK_FLUSHES, DP_TRACK_COUNT };

struct dp_trace_event {
    double time; /* since the job started */
    union {
        const char *name; /* of a span or an instant: printable ASCII, with no quote or backslash */
        struct dp_traced_message message;
    };
    uint32_t order;       /* among simultaneous events */
    uint32_t arrow;       /* shared by a send and its receive; 0 for one that lacks the other */
    int32_t task;         /* DP_NO_TASK for the job as a whole */
    uint16_t incarnation; /* it wraps around, as in frames */
    uint8_t kind, track;
};

struct dp_trace_events {
    struct dp_trace_event *items; /* by time */
    size_t count;
    int rank_count, task_count;
};

static inline const char *dp_track_name(enum dp_track track)
{
    return track == DP_TRACK_CALLS ? "calls" : track == DP_TRACK_PHASES ? "phases" : "flushes";
}

static inline const char *dp_task_noun(const struct dp_trace_events *events, int task)
{
    return task < events->rank_count ? "rank" : "task";
}

/* Pairs sends with receives, and sorts. */
void dp_trace_arrange(struct dp_trace_events *events);

void dp_print_perfetto(FILE *file, const struct dp_trace_events *events);
void dp_print_paje(FILE *file, const struct dp_trace_events *events);
