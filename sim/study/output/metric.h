/* A number that a program prints. A pattern says where it is, and the whole number that stands there is read,
 * however much of it the pattern takes in. */
#pragma once

#include "xml/document.h"

#include <regex.h>

struct dp_metric {
    const char *name, *expression;
    regex_t pattern;
    char decimal_mark; /* or 0 if it was not given */
};

struct dp_reading {
    double value;     /* NaN if it was never printed, or its last print was no number */
    const char *unit; /* one that the value does not allow for, or "" */
};

/* An extended regular expression that matches within lines. */
bool dp_compile_pattern(regex_t *pattern, const char *expression, struct dp_error *error);

/* The caller frees the pattern. */
bool dp_metric_make(const struct dp_element *element, struct dp_metric *metric, struct dp_error *error);

/* At the pattern's last match. Refuses text that could be either of two numbers. */
bool dp_metric_read(const struct dp_metric *metric, struct dp_heap *heap, const char *output,
                    struct dp_reading *reading, struct dp_error *error);
