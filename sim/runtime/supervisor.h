/* Runs a job on a machine of either realm: starts its ranks, injects its faults, restarts it and judges its
 * end. */
#pragma once

#include "realm/machine.h"
#include "runtime/options.h"

/* `options` gives the facts that the placement does not. Says on standard error what goes wrong, writes the
 * report if one was asked for, and returns the status for `doppel run` to exit with. */
int dp_supervise(struct dp_machine *machine, const struct dp_options *options);
