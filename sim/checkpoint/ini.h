/* Files of `key = value` lines, read as the person who typed them meant them. */
#pragma once

#include "base/text/text.h"

struct dp_setting {
    const char *key;     /* in lower case */
    const char *value;   /* as typed: see dp_ini_value */
    const char *origin;  /* "FILE:LINE" */
    const char *section; /* in lower case, "" above the first, and null outside a file */
};

struct dp_settings {
    struct dp_setting *items, *others; /* those about checkpoints, and the program's own */
    size_t count, other_count;
};

/* Appends the file's settings in order. As in VeloC, those below a [section] line are the program's own,
 * unless that section is the first place to set `scratch`. */
bool dp_ini_read(const char *path, struct dp_heap *heap, struct dp_settings *settings,
                 struct dp_error *error);

/* A value without its quotes and the comment after it; null on failure. In a path, # and ; start a comment
 * only after a blank. */
char *dp_ini_value(const char *typed, bool is_path, struct dp_heap *heap, struct dp_error *error);
