/* The environment that a program is started with. */
#pragma once

#include "base/text/text.h"

struct dp_environment_changes {
    struct dp_words settings; /* NAME=VALUE, of which the last for a name holds */
    struct dp_words kept;     /* shell patterns for the names that are inherited; none for all of them */
};

/* A list like `environ`, which borrows its strings. */
char **dp_environment_change(struct dp_heap *heap, char *const *inherited,
                             const struct dp_environment_changes *changes);
