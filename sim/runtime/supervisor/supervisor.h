/* Runs jobs side by side on a machine of either realm: places and starts their ranks, injects their faults,
 * restarts them and judges their ends. */
#pragma once

#include "realm/machine.h"
#include "runtime/launch/options.h"
#include "runtime/report/report.h"
#include "runtime/supervisor/states.h"

struct dp_supervisor;

/* A job under supervision. */
struct dp_run;

struct dp_submission {
    const struct dp_options *options; /* they outlive the run, which allocates from their heap */
    struct dp_surroundings surroundings;

    /* Called once, last, with the status for `doppel run` to exit with. By then the run has said what went
     * wrong and written its report. `report` is null if the job could not be started. */
    void (*on_end)(void *client, int status, const struct dp_report *report);
    void *client;
};

/* A standing one keeps its machine running when no job is left. */
struct dp_supervisor *dp_supervisor_open(struct dp_machine *machine, bool is_standing);

/* Once no job is left. */
void dp_supervisor_close(struct dp_supervisor *supervisor);

/* Jobs start in the order of their arrival, each once there are slots for it. Takes effect at the next
 * `settle`. */
struct dp_run *dp_supervisor_submit(struct dp_supervisor *supervisor, const struct dp_submission *submission);

/* Passes a signal on to the job's tasks. One that asks a process to end ends the job, at the
 * next `settle`. */
void dp_run_signal(struct dp_run *run, int signal);

/* Does the same to every job, and stops standing. */
void dp_supervisor_signal(struct dp_supervisor *supervisor, int signal);

/* Takes every step that is due, which may end runs. The machine's own events are followed by it. */
void dp_supervisor_settle(struct dp_supervisor *supervisor);

/* Until no job is left and the supervisor is not standing. */
void dp_supervisor_run(struct dp_supervisor *supervisor);

/* Appends a table of the hosts with their slots, and one of the jobs. */
void dp_supervisor_describe(const struct dp_supervisor *supervisor, const int *slots_by_host,
                            struct dp_text *text);

/* Runs `count` jobs from this process's own surroundings. Returns the first status that is not 0. With more
 * than one job, the first's --report covers them all. */
int dp_supervise(struct dp_machine *machine, const struct dp_options *jobs, size_t count);
