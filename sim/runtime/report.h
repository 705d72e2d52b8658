/* What became of a job. */
#pragma once

#include "runtime/fault.h"
#include "runtime/timesheet.h"

enum dp_outcome { DP_OUTCOME_COMPLETED, DP_OUTCOME_FAILED, DP_OUTCOME_DEADLOCK, DP_OUTCOME_TIMEOUT };

struct dp_fired_fault {
    enum dp_fault_kind kind;
    double time;
    int rank; /* -1 for a crash */
    const char *host;
};

struct dp_restore {
    double time;
    int version;
    enum dp_level level;
};

struct dp_report {
    bool is_simulated;
    uint64_t seed, event_hash;
    int ranks;
    enum dp_outcome outcome;
    int exit_status;
    double makespan;
    struct dp_ledger traffic; /* of all ranks and incarnations */
    int failures, restarts, checkpoints;
    struct dp_time_parts time;
    struct dp_fired_fault *faults;
    size_t fault_count;
    struct dp_restore *restores;
    size_t restore_count;
};

bool dp_report_write(const struct dp_report *report, const char *path, struct dp_error *error);

/* One line on standard error. */
void dp_report_summarise(const struct dp_report *report);
