/* Makes a model agree with this machine. */
#pragma once

#include "calibration/probe.h"

enum { DP_MOST_LIVE_RUNS = 99 };

/* The model's nodes and cores are set. Prints each measurement beside its prediction, and the error left. */
bool dp_fit(struct dp_model *model, const struct dp_probe *probe, int live_runs);
