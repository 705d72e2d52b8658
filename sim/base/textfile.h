/* Text files as people save them, made plain in one place for every format that we read. */
#pragma once

#include "base/text.h"

/* Turns what was read from `path` into UTF-8 with no byte order mark, whose lines end in "\n". UTF-16 is
 * recognised, and bytes that are not UTF-8 are taken to be in `legacy_encoding`, or for null Windows-1252. */
bool dp_text_decode(struct dp_text *text, const char *legacy_encoding, const char *path,
                    struct dp_error *error);

/* Reads and decodes a file of lines, and undoes a word processor's quotes, blanks and minus signs. Null on
 * failure. */
char *dp_read_lines(struct dp_heap *heap, const char *path, size_t limit, struct dp_error *error);

/* Cuts the blanks off both ends, in place. */
char *dp_trim(char *text);
