/* The words of a scenario's attributes. */
#pragma once

#include "base/text/text.h"

/* A sweep's values, with each range spelt out: "1..4", "10min..1h:10min" or "1KiB..1MiB:x4". */
bool dp_sweep_values(struct dp_heap *heap, const char *text, size_t most, struct dp_words *values,
                     struct dp_error *error);

/* Text that dp_sweep_values reads as this one value, which it gave before. */
const char *dp_sweep_spelling(struct dp_heap *heap, const char *value);

/* All of NAME=VALUE before the first '='. */
char *dp_setting_name(struct dp_heap *heap, const char *setting);
