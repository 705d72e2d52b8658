/* Files of `key = value` lines, read as the person who typed them meant them. */
#pragma once

#include "base/text.h"

struct dp_setting {
    const char *key;    /* in lower case */
    const char *value;  /* as typed: see dp_ini_value */
    const char *origin; /* "FILE:LINE" */
};

struct dp_settings {
    struct dp_setting *items;
    size_t count;
};

/* Appends the file's settings in order. Comments and [section] lines are passed over. */
bool dp_ini_read(const char *path, struct dp_heap *heap, struct dp_settings *settings,
                 struct dp_error *error);

/* A value without its quotes and the comment after it; null on failure. In a path, # and ; start a comment
 * only after a blank. */
char *dp_ini_value(const char *typed, bool is_path, struct dp_heap *heap, struct dp_error *error);
