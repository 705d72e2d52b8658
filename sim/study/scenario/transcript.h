/* A command line of `doppel run` as a scenario, and back. */
#pragma once

#include "runtime/launch/options.h"
#include "xml/document.h"

struct dp_transcript {
    struct dp_heap *heap;
    struct dp_words command;      /* every program, with its arguments */
    struct dp_words settings;     /* options, as NAME=VALUE */
    struct dp_words inputs;       /* files that the program opens by a relative path */
    struct dp_words expectations; /* KEY=VALUE, or 'metric=NAME KEY=VALUE...' */
};

/* Its paths start from `directory`. A word of the command that names a file here makes that an input. */
bool dp_transcript_scenario(const struct dp_transcript *transcript, const char *directory,
                            struct dp_element *root, struct dp_error *error);

/* For a shell: the same run, with `tool` in front of the program. */
const char *dp_transcript_command(const struct dp_transcript *transcript, const char *tool);
