/* Lists of numbers and of host names in compact form: "0-3,8" and "node-[0-1023],login". */
#pragma once

#include "base/text/text.h"

/* Appends the numbers, in their order, with each rising run as FIRST-LAST. */
void dp_ranges_print(struct dp_text *text, const int *numbers, size_t count);

/* Appends the names, in their order. Neighbours that differ only in their last number share a bracket. */
void dp_hostlist_print(struct dp_text *text, const char *const *names, size_t count);

/* Adds the names that `list` stands for, and refuses to hold more than `most`. A name may have several
 * brackets, and a number with leading zeros sets the width of its range: "rack[1-2]-n[08-10]". */
bool dp_hostlist_expand(struct dp_heap *heap, const char *list, size_t most, struct dp_words *names,
                        struct dp_error *error);
