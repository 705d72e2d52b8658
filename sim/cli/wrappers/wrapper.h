/* What the small programs that stand in front of another share. */
#pragma once

#include "base/text/text.h"

/* The root of the build tree or installation, in which this program lies `depth` directories down. It is
 * found at each run, so the tree may move and the program be reached through links. Null on failure. */
char *dp_find_prefix(struct dp_heap *heap, int depth, struct dp_error *error);

void dp_add_word(struct dp_heap *heap, struct dp_words *words, const char *word);

/* Becomes the command. Returns only if it cannot, and then is false. */
bool dp_become(const struct dp_words *command, struct dp_error *error);

/* Each wrapper's own work, which main calls. False is bad usage or input. */
bool dp_wrap(struct dp_heap *heap, char **arguments, struct dp_error *error);
