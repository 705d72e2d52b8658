/* A measured run differs from the next. One that the user may want to see again keeps its record. */
#pragma once

#include "runtime/launch/options.h"
#include "runtime/report/report.h"

/* The job's `invocation`, or null if that is too long to pass on. */
const char *dp_replay_invocation(const struct dp_options *job);

/* Ends the machine's account of computation once its jobs are over. If `report` is of a measured run that
 * failed or met a fault, it says how to repeat it. The record goes in `directory` unless the job names a
 * file. False once it has said why the run's result does not stand. */
bool dp_replay_conclude(struct dp_machine *machine, const struct dp_options *job,
                        const struct dp_report *report, const char *directory);
