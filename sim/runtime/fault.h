/* Faults as the user states them: 'KIND KEY=VALUE...'. */
#pragma once

#include "base/text.h"
#include "realm/job.h"

enum dp_fault_kind { DP_FAULT_KILL, DP_FAULT_CRASH, DP_FAULT_CORRUPT };

struct dp_fault {
    const char *text; /* as given */
    enum dp_fault_kind kind;
    int rank;              /* of a kill or a corruption */
    struct dp_words hosts; /* of a crash */

    /* Its moment: `at` if that is not negative, or else as in a dp_trigger. */
    double at;
    enum dp_phase phase;
    int version;
    double progress;

    enum dp_level level; /* of a corruption */
};

bool dp_fault_parse(struct dp_heap *heap, const char *text, struct dp_fault *fault, struct dp_error *error);

const char *dp_fault_kind_name(enum dp_fault_kind kind);
