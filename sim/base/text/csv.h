/* Tables as spreadsheets save them, row by row through libcsv. */
#pragma once

#include "base/text/text.h"

struct dp_csv {
    struct dp_heap *heap;
    const char *rest; /* of the text, whose lines end in "\n" */
    char separator;
    int line, next_line; /* of the row that was read last, from 1, and of the one to come, from 0 */
    bool lacks_quote;    /* that row opened a quote and ran to the end of the text */
};

/* The next row's cells, without their quotes or the blanks around them. False at the end. */
bool dp_csv_next(struct dp_csv *csv, struct dp_words *cells);
