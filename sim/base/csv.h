/* Tables as spreadsheets save them. */
#pragma once

#include "base/text.h"

struct dp_csv {
    struct dp_heap *heap;
    const char *rest; /* of decoded text, whose lines end in "\n" */
    char separator;
    int line, next_line; /* of the row that was read last, from 1, and of the one to come, from 0 */
};

/* The next row's cells, without their quotes or the blanks around them. False at the end. */
bool dp_csv_next(struct dp_csv *csv, struct dp_words *cells);
