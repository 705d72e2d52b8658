/* What a program protects, and moving it to and from a file. */
#pragma once

#include "base/map.h"
#include "checkpoint/format/table.h"

#include <veloc/serializer.h>

/* Plain memory, or with a serializer the object at `memory`. */
struct dp_region {
    int id;
    void *memory;
    uint64_t size;
    const struct doppel_serializer *serializer;
};

/* Zeroed, it is empty. */
struct dp_regions {
    struct dp_map by_id;
};

/* The regions whose ids are listed, or all the others. Zeroed, it selects all. */
struct dp_selection {
    bool is_only_listed;
    const int *ids;
    size_t count;
};

/* Replaces a region with the same id. */
void dp_regions_put(struct dp_regions *regions, struct dp_heap *heap, struct dp_region region);
bool dp_regions_remove(struct dp_regions *regions, int id);
void dp_regions_clear(struct dp_regions *regions);

/* The selected regions as they are now, ready to be written. */
struct dp_snapshot {
    struct dp_table table;
    char **serialized; /* the bytes that serializers gave */
    size_t serialized_count;
};

/* Fails if none is selected, or a serializer does. The snapshot is to be released either way. */
bool dp_regions_capture(const struct dp_regions *regions, struct dp_selection selection,
                        struct dp_process *self, struct dp_snapshot *snapshot, struct dp_error *error);
void dp_snapshot_release(struct dp_snapshot *snapshot);

/* Fills the selected regions from the file that `table` was read from. Unless all of them are protected and
 * large enough, it fails before touching any. If `*is_whole`, the stream's CRC is that of the file. */
bool dp_regions_read(const struct dp_regions *regions, const struct dp_table *table,
                     struct dp_selection selection, struct dp_stream *input, bool *is_whole,
                     struct dp_error *error);
