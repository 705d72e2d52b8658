/* The checkpoint config that a scenario's <checkpoint> stands for. */
#pragma once

#include "study/scenario/scenario.h"

/* The config's text, in which `suffix` sets a job's directories apart from the others'. `checkpoint` has its
 * names expanded. Null on failure. */
const char *dp_checkpoint_settings(struct dp_heap *heap, const struct dp_scenario *scenario,
                                   const struct dp_element *checkpoint, const char *suffix,
                                   struct dp_error *error);

/* Refuses a NAME=VALUE of `environment` that would override a key of <checkpoint>, and so any sweep of it. */
bool dp_checkpoint_settings_stand(struct dp_heap *heap, const struct dp_element *settings,
                                  struct dp_words environment, struct dp_error *error);
