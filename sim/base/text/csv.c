#include "base/text/csv.h"

#include "base/text/textfile.h"

#include <csv.h>
#include <string.h>

/* libcsv grows its buffer by this much at a time. */
enum { BUFFER_STEP = 1 << 16 };

struct row {
    struct dp_heap *heap;
    struct dp_words *cells;
    bool has_ended;
};

static void take_cell(void *bytes, size_t length, void *context)
{
    (void)length;
    struct row *row = context;
    const char *cell = dp_trim(bytes);
    dp_words_add(row->heap, row->cells, cell, strlen(cell));
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    ((struct row *)context)->has_ended = true;
}

bool dp_csv_next(struct dp_csv *csv, struct dp_words *cells)
{
    if (!*csv->rest)
        return false;
    *cells = (struct dp_words){0};
    struct row row = {csv->heap, cells, false};
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL | CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)csv->separator);
    csv_set_blk_size(&parser, BUFFER_STEP);
    csv->line = csv->next_line + 1;
    for (; *csv->rest && !row.has_ended; csv->next_line++) {
        const char *end = strchrnul(csv->rest, '\n');
        const size_t length = (size_t)(end - csv->rest);
        csv_parse(&parser, csv->rest, length, take_cell, end_row, &row);
        csv_parse(&parser, "\n", 1, take_cell, end_row, &row);
        csv->rest = end + (*end == '\n');
    }
    csv->lacks_quote = !row.has_ended;
    csv_fini(&parser, take_cell, end_row, &row);
    csv_free(&parser);
    return true;
}
