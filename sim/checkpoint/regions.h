/* Protected memory, and VeloC's layout of it in a file: a count, a table of ids and sizes, then the bytes. */
#pragma once

#include "checkpoint/stream.h"

struct dp_region {
    int id;
    void *memory; /* null in a table read from a file */
    uint64_t size;
};

/* In order of id. */
struct dp_regions {
    struct dp_region *items;
    size_t count;
};

/* The regions whose ids are listed, or all the others. Zeroed, it selects all. */
struct dp_selection {
    bool is_only_listed;
    const int *ids;
    size_t count;
};

/* Replaces a region with the same id. */
void dp_regions_put(struct dp_regions *regions, struct dp_heap *heap, struct dp_region region);
const struct dp_region *dp_regions_find(const struct dp_regions *regions, int id);
bool dp_regions_remove(struct dp_regions *regions, int id);
void dp_regions_clear(struct dp_regions *regions);

/* A copy that holds only the selected ones. */
struct dp_regions dp_regions_select(const struct dp_regions *regions, struct dp_selection selection,
                                    struct dp_heap *heap);

uint64_t dp_regions_file_size(const struct dp_regions *regions);
bool dp_regions_write(const struct dp_regions *regions, struct dp_stream *output, struct dp_error *error);

enum dp_layout {
    DP_LAYOUT_REGIONS,
    DP_LAYOUT_TORN,  /* it starts like a file of regions, or like one whose table was never written */
    DP_LAYOUT_OTHER, /* a file of the program's own making, or one that cannot be read */
};

/* Reads the table of a file of `size` bytes. `error` describes any layout but DP_LAYOUT_REGIONS. */
enum dp_layout dp_regions_read_table(struct dp_stream *input, uint64_t size, struct dp_regions *table,
                                     struct dp_error *error);

/* Fills the selected regions from a stream that stands just after `table`. Unless all of them are protected
 * and large enough, it fails before touching any. `*is_whole` tells whether it read every byte. */
bool dp_regions_read(const struct dp_regions *regions, const struct dp_regions *table,
                     struct dp_selection selection, struct dp_stream *input, bool *is_whole,
                     struct dp_error *error);
