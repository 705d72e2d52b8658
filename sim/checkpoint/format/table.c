#include "checkpoint/format/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    COUNT_SIZE = sizeof(uint64_t),
    ENTRY_SIZE = sizeof(int32_t) + sizeof(uint64_t),
    BATCH_SIZE = 64 * 1024, /* smaller pieces are gathered before they are written */
    ENTRIES_PER_READ = 256,
};

/* No rank holds this much, so a table that says so is not a table. */
static const uint64_t IMPOSSIBLE_SIZE = UINT64_C(1) << 48;

void dp_table_clear(struct dp_table *table)
{
    dp_free(table->entries);
    *table = (struct dp_table){0};
}

static int by_id(const void *left, const void *right)
{
    const struct dp_table_entry *one = left, *other = right;
    return (one->id > other->id) - (one->id < other->id);
}

void dp_table_sort(struct dp_table *table)
{
    if (table->count > 0)
        qsort(table->entries, table->count, sizeof *table->entries, by_id);
}

const struct dp_table_entry *dp_table_find(const struct dp_table *table, int id)
{
    const struct dp_table_entry wanted = {.id = id};
    return table->count > 0 ? bsearch(&wanted, table->entries, table->count, sizeof wanted, by_id) : NULL;
}

uint64_t dp_table_file_size(const struct dp_table *table)
{
    uint64_t size = COUNT_SIZE;
    for (size_t i = 0; i < table->count; i++)
        size += ENTRY_SIZE + table->entries[i].size;
    return size;
}

static bool write_batch(struct dp_text *batch, struct dp_stream *output, struct dp_error *error)
{
    const bool is_written = dp_stream_write(output, batch->bytes, batch->length, error);
    dp_text_drop(batch, batch->length);
    return is_written;
}

bool dp_table_write(const struct dp_table *table, struct dp_stream *output, struct dp_error *error)
{
    struct dp_text batch = {.heap = output->dirs->heap};
    const uint64_t count = table->count;
    dp_text_append(&batch, (const char *)&count, sizeof count);
    for (size_t i = 0; i < table->count; i++) {
        dp_text_append(&batch, (const char *)&table->entries[i].id, sizeof(int32_t));
        dp_text_append(&batch, (const char *)&table->entries[i].size, sizeof(uint64_t));
    }
    bool is_written = true;
    for (size_t i = 0; is_written && i < table->count; i++) {
        const struct dp_table_entry *entry = &table->entries[i];
        if (batch.length + entry->size > BATCH_SIZE)
            is_written = write_batch(&batch, output, error) &&
                         dp_stream_write(output, entry->bytes, entry->size, error);
        else if (entry->size > 0)
            dp_text_append(&batch, entry->bytes, entry->size);
    }
    is_written = is_written && write_batch(&batch, output, error);
    dp_free(batch.bytes);
    return is_written;
}

/* Stops at the first entry that no table would hold, so any other file costs little to look at. */
static enum dp_region_format read_entries(struct dp_stream *input, uint64_t count, struct dp_table *table,
                                          struct dp_error *error)
{
    unsigned char entries[ENTRIES_PER_READ][ENTRY_SIZE];
    uint64_t total = 0;
    for (uint64_t i = 0; i < count; i++) {
        const size_t ahead = count - i < ENTRIES_PER_READ ? (size_t)(count - i) : ENTRIES_PER_READ;
        if (i % ENTRIES_PER_READ == 0 && !dp_stream_read(input, entries, ahead * ENTRY_SIZE, error))
            return DP_REGION_FORMAT_UNREADABLE;
        struct dp_table_entry entry = {.offset = COUNT_SIZE + count * ENTRY_SIZE + total};
        memcpy(&entry.id, entries[i % ENTRIES_PER_READ], sizeof(int32_t));
        memcpy(&entry.size, entries[i % ENTRIES_PER_READ] + sizeof(int32_t), sizeof(uint64_t));
        if (entry.size >= IMPOSSIBLE_SIZE - total || (i > 0 && entry.id <= table->entries[i - 1].id))
            return DP_REGION_FORMAT_OTHER;
        total += entry.size;
        DP_APPEND(input->dirs->heap, table->entries, table->count, entry);
    }
    return DP_REGION_FORMAT_REGIONS;
}

static enum dp_region_format read_table(struct dp_stream *input, uint64_t size, struct dp_table *table,
                                        struct dp_error *error)
{
    uint64_t count = 0;
    dp_error_set(error, "it does not start with a table of regions");
    if (size < COUNT_SIZE)
        return size == 0 ? DP_REGION_FORMAT_TORN : DP_REGION_FORMAT_OTHER;
    if (!dp_stream_read(input, &count, sizeof count, error))
        return DP_REGION_FORMAT_UNREADABLE;
    if (count > (size - COUNT_SIZE) / ENTRY_SIZE)
        return DP_REGION_FORMAT_OTHER;
    const enum dp_region_format format = read_entries(input, count, table, error);
    const uint64_t expected = dp_table_file_size(table);
    if (format != DP_REGION_FORMAT_REGIONS || expected == size)
        return format;
    dp_error_set(error, "it has %" PRIu64 " bytes, and its table of regions accounts for %" PRIu64, size,
                 expected);
    return DP_REGION_FORMAT_TORN;
}

enum dp_region_format dp_table_read(struct dp_stream *input, uint64_t size, struct dp_table *table,
                                    struct dp_error *error)
{
    *table = (struct dp_table){0};
    const enum dp_region_format format = read_table(input, size, table, error);
    table->crc = input->crc;
    if (format != DP_REGION_FORMAT_REGIONS)
        dp_table_clear(table);
    return format;
}
