#include "base/csv.h"

#include "base/textfile.h"

#include <string.h>

static void read_cell(struct dp_csv *csv, struct dp_words *cells)
{
    struct dp_text cell = {0};
    dp_text_append(&cell, "", 0);
    const char *next = csv->rest + strspn(csv->rest, " ");
    bool is_quoted = *next == '"';
    for (next += is_quoted; *next && (is_quoted || (*next != csv->separator && *next != '\n')); next++) {
        if (is_quoted && *next == '"' && next[1] != '"') {
            is_quoted = false;
            continue;
        }
        next += is_quoted && *next == '"';
        csv->next_line += *next == '\n';
        dp_text_append(&cell, next, 1);
    }
    csv->rest = next;
    const char *trimmed = dp_trim(cell.bytes);
    dp_words_add(csv->heap, cells, trimmed, strlen(trimmed));
    dp_free(cell.bytes);
}

bool dp_csv_next(struct dp_csv *csv, struct dp_words *cells)
{
    if (!*csv->rest)
        return false;
    *cells = (struct dp_words){0};
    csv->line = ++csv->next_line;
    do
        read_cell(csv, cells);
    while (*csv->rest && *csv->rest++ == csv->separator);
    return true;
}
