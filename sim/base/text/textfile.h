/* Files of lines: host files, configs, profiles and failure logs. */
#pragma once

#include "base/text/text.h"

/* The file's bytes as they are, less a byte order mark, and with "\n" to end each line. A file that is marked
 * as UTF-16 comes as UTF-8. Null on failure. */
char *dp_read_lines(struct dp_heap *heap, const char *path, size_t limit, struct dp_error *error);

/* Cuts the blanks off both ends, in place. */
char *dp_trim(char *text);
