/* VeloC's layout of regions in a file: a count, a table of ids and sizes, then the bytes. */
#pragma once

#include "checkpoint/storage/stream.h"

struct dp_table_entry {
    int id;
    uint64_t size;
    uint64_t offset;   /* in the file, once the table has been read */
    const void *bytes; /* in a table that is to be written */
};

/* In order of id. */
struct dp_table {
    struct dp_table_entry *entries;
    size_t count;
    uint64_t crc; /* of the table as it was read */
};

void dp_table_clear(struct dp_table *table);
void dp_table_sort(struct dp_table *table);
const struct dp_table_entry *dp_table_find(const struct dp_table *table, int id);

uint64_t dp_table_file_size(const struct dp_table *table);

/* Writes the table, and then the bytes of its entries. */
bool dp_table_write(const struct dp_table *table, struct dp_stream *output, struct dp_error *error);

enum dp_region_format {
    DP_REGION_FORMAT_REGIONS,
    DP_REGION_FORMAT_TORN,  /* it starts like a file of regions, or like one whose table was never written */
    DP_REGION_FORMAT_OTHER, /* a file of the program's own making */
    DP_REGION_FORMAT_UNREADABLE,
};

/* Reads the table of a file of `size` bytes. `error` describes any layout but DP_REGION_FORMAT_REGIONS. */
enum dp_region_format dp_table_read(struct dp_stream *input, uint64_t size, struct dp_table *table,
                                    struct dp_error *error);
