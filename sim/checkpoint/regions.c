#include "checkpoint/regions.h"

#include <inttypes.h>
#include <string.h>

enum {
    COUNT_SIZE = sizeof(uint64_t),
    ENTRY_SIZE = sizeof(int32_t) + sizeof(uint64_t),
    BATCH_SIZE = 64 * 1024, /* smaller pieces are gathered before they are written */
    ENTRIES_PER_READ = 256,
};

/* No rank holds this much, so a table that says so is not a table. */
static const uint64_t IMPOSSIBLE_SIZE = UINT64_C(1) << 48;

/* Where `id` is, or would go. */
static size_t position_of(const struct dp_regions *regions, int id)
{
    size_t low = 0, high = regions->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (regions->items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct dp_region *dp_regions_find(const struct dp_regions *regions, int id)
{
    const size_t at = position_of(regions, id);
    return at < regions->count && regions->items[at].id == id ? &regions->items[at] : NULL;
}

void dp_regions_put(struct dp_regions *regions, struct dp_heap *heap, struct dp_region region)
{
    const size_t at = position_of(regions, region.id);
    if (!dp_regions_find(regions, region.id)) {
        DP_APPEND(heap, regions->items, regions->count, region);
        memmove(&regions->items[at + 1], &regions->items[at], (regions->count - 1 - at) * sizeof region);
    }
    regions->items[at] = region;
}

bool dp_regions_remove(struct dp_regions *regions, int id)
{
    if (!dp_regions_find(regions, id))
        return false;
    const size_t at = position_of(regions, id);
    memmove(&regions->items[at], &regions->items[at + 1], (--regions->count - at) * sizeof *regions->items);
    return true;
}

void dp_regions_clear(struct dp_regions *regions)
{
    dp_free(regions->items);
    *regions = (struct dp_regions){0};
}

static bool is_selected(struct dp_selection selection, int id)
{
    for (size_t i = 0; i < selection.count; i++)
        if (selection.ids[i] == id)
            return selection.is_only_listed;
    return !selection.is_only_listed;
}

struct dp_regions dp_regions_select(const struct dp_regions *regions, struct dp_selection selection,
                                    struct dp_heap *heap)
{
    struct dp_regions selected = {0};
    for (size_t i = 0; i < regions->count; i++)
        if (is_selected(selection, regions->items[i].id))
            DP_APPEND(heap, selected.items, selected.count, regions->items[i]);
    return selected;
}

uint64_t dp_regions_file_size(const struct dp_regions *regions)
{
    uint64_t size = COUNT_SIZE;
    for (size_t i = 0; i < regions->count; i++)
        size += ENTRY_SIZE + regions->items[i].size;
    return size;
}

static bool write_batch(struct dp_text *batch, struct dp_stream *output, struct dp_error *error)
{
    const bool is_written = dp_stream_write(output, batch->bytes, batch->length, error);
    dp_text_drop(batch, batch->length);
    return is_written;
}

bool dp_regions_write(const struct dp_regions *regions, struct dp_stream *output, struct dp_error *error)
{
    struct dp_text batch = {.heap = output->depot->heap};
    const uint64_t count = regions->count;
    dp_text_append(&batch, (const char *)&count, sizeof count);
    for (size_t i = 0; i < regions->count; i++) {
        dp_text_append(&batch, (const char *)&regions->items[i].id, sizeof(int32_t));
        dp_text_append(&batch, (const char *)&regions->items[i].size, sizeof(uint64_t));
    }
    bool is_written = true;
    for (size_t i = 0; is_written && i < regions->count; i++) {
        const struct dp_region *region = &regions->items[i];
        if (batch.length + region->size <= BATCH_SIZE)
            dp_text_append(&batch, region->memory, region->size);
        else
            is_written = write_batch(&batch, output, error) &&
                         dp_stream_write(output, region->memory, region->size, error);
    }
    is_written = is_written && write_batch(&batch, output, error);
    dp_free(batch.bytes);
    return is_written;
}

/* Stops at the first entry that no table would hold, so any other file costs little to look at. */
static bool read_entries(struct dp_stream *input, uint64_t count, struct dp_regions *table,
                         struct dp_error *error)
{
    unsigned char entries[ENTRIES_PER_READ][ENTRY_SIZE];
    uint64_t total = 0;
    for (uint64_t i = 0; i < count; i++) {
        const size_t ahead = count - i < ENTRIES_PER_READ ? (size_t)(count - i) : ENTRIES_PER_READ;
        if (i % ENTRIES_PER_READ == 0 && !dp_stream_read(input, entries, ahead * ENTRY_SIZE, error))
            return false;
        struct dp_region region = {0};
        memcpy(&region.id, entries[i % ENTRIES_PER_READ], sizeof(int32_t));
        memcpy(&region.size, entries[i % ENTRIES_PER_READ] + sizeof(int32_t), sizeof(uint64_t));
        if (region.size >= IMPOSSIBLE_SIZE - total || (i > 0 && region.id <= table->items[i - 1].id))
            return false;
        total += region.size;
        DP_APPEND(input->depot->heap, table->items, table->count, region);
    }
    return true;
}

static enum dp_layout read_table(struct dp_stream *input, uint64_t size, struct dp_regions *table,
                                 struct dp_error *error)
{
    uint64_t count = 0;
    dp_error_set(error, "it does not start with a table of regions");
    if (size < COUNT_SIZE)
        return size == 0 ? DP_LAYOUT_TORN : DP_LAYOUT_OTHER;
    if (!dp_stream_read(input, &count, sizeof count, error) || count > (size - COUNT_SIZE) / ENTRY_SIZE ||
        !read_entries(input, count, table, error))
        return DP_LAYOUT_OTHER;
    const uint64_t expected = dp_regions_file_size(table);
    if (expected == size)
        return DP_LAYOUT_REGIONS;
    dp_error_set(error, "it has %" PRIu64 " bytes, and its table of regions accounts for %" PRIu64, size,
                 expected);
    return DP_LAYOUT_TORN;
}

enum dp_layout dp_regions_read_table(struct dp_stream *input, uint64_t size, struct dp_regions *table,
                                     struct dp_error *error)
{
    *table = (struct dp_regions){0};
    const enum dp_layout layout = read_table(input, size, table, error);
    if (layout != DP_LAYOUT_REGIONS)
        dp_regions_clear(table);
    return layout;
}

static bool check_fit(const struct dp_regions *regions, const struct dp_region *stored,
                      struct dp_error *error)
{
    const struct dp_region *region = dp_regions_find(regions, stored->id);
    if (!region)
        return DP_FAIL(error, "region %d is stored but not protected", stored->id);
    return region->size >= stored->size ||
           DP_FAIL(error, "region %d was stored with %" PRIu64 " bytes, but only %" PRIu64 " are protected",
                   stored->id, stored->size, region->size);
}

bool dp_regions_read(const struct dp_regions *regions, const struct dp_regions *table,
                     struct dp_selection selection, struct dp_stream *input, bool *is_whole,
                     struct dp_error *error)
{
    for (size_t i = 0; i < table->count; i++)
        if (is_selected(selection, table->items[i].id) && !check_fit(regions, &table->items[i], error))
            return false;
    *is_whole = true;
    for (size_t i = 0; i < table->count; i++) {
        const struct dp_region *stored = &table->items[i];
        if (!is_selected(selection, stored->id)) {
            input->offset += stored->size;
            *is_whole = false;
        } else if (!dp_stream_read(input, dp_regions_find(regions, stored->id)->memory, stored->size,
                                   error)) {
            return false;
        }
    }
    return true;
}
