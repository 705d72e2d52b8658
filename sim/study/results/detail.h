/* What a row keeps beyond its columns, for the page. It is bounded, however long the run was:
 *
 *   daly    {mtbf, downtime, checkpoint, restart, period}, if the job is one that Daly's model describes
 *   events  [[TIME, KIND, WORDS]], in order: the first DP_MOST_EVENTS
 *   until   how far those reach
 *   links   as in the run's report
 *   record  the path of its compute record, if it kept one
 *   units   by metric, those that its value does not allow for
 *
 * Only a point's first run has events, until and links. doubt.c adds what took no effect. */
#pragma once

#include "study/run/runner.h"

#define DP_DETAIL_KEY "detail"

enum { DP_MOST_EVENTS = 240 };

/* Simultaneous ones come in this order. */
enum dp_moment_kind {
    DP_MOMENT_COMMIT,
    DP_MOMENT_FAULT,
    DP_MOMENT_RESTART,
    DP_MOMENT_RESTORE,
    DP_MOMENT_KINDS
};
extern const char *const dp_moment_names[DP_MOMENT_KINDS];

/* With the first four of those. */
json_t *dp_detail_of(const struct dp_trial_end *end, bool is_first_of_point);

/* These take what may have come from a damaged file: zero or "" where there is none. */
double dp_number_at(const json_t *object, const char *key);
const char *dp_text_of(const json_t *string);
