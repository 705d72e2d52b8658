#include "checkpoint/format/regions.h"

#include <inttypes.h>

static struct dp_region *find(const struct dp_regions *regions, int id)
{
    return dp_map_get(&regions->by_id, (uint64_t)id);
}

void dp_regions_put(struct dp_regions *regions, struct dp_heap *heap, struct dp_region region)
{
    regions->by_id.heap = heap;
    if (!find(regions, region.id))
        dp_map_put(&regions->by_id, (uint64_t)region.id, DP_NEW(heap, struct dp_region));
    *find(regions, region.id) = region;
}

bool dp_regions_remove(struct dp_regions *regions, int id)
{
    struct dp_region *region = dp_map_remove(&regions->by_id, (uint64_t)id);
    const bool was_there = region != NULL;
    dp_free(region);
    return was_there;
}

void dp_regions_clear(struct dp_regions *regions)
{
    for (size_t i = 0; i < regions->by_id.capacity; i++)
        dp_free(regions->by_id.slots[i].value);
    dp_map_clear(&regions->by_id);
}

/* The selected entries of `all`, in order. Listing a few costs little however many there are. */
static struct dp_table select_from(const struct dp_table *all, struct dp_selection selection,
                                   struct dp_heap *heap)
{
    struct dp_table listed = {0}, selected = {0};
    for (size_t i = 0; i < selection.count; i++)
        DP_APPEND(heap, listed.entries, listed.count, (struct dp_table_entry){.id = selection.ids[i]});
    dp_table_sort(&listed);
    for (size_t i = 0; selection.is_only_listed && i < listed.count; i++) {
        const struct dp_table_entry *entry = dp_table_find(all, listed.entries[i].id);
        if (entry && (i == 0 || entry->id != listed.entries[i - 1].id))
            DP_APPEND(heap, selected.entries, selected.count, *entry);
    }
    for (size_t i = 0; !selection.is_only_listed && i < all->count; i++)
        if (!dp_table_find(&listed, all->entries[i].id))
            DP_APPEND(heap, selected.entries, selected.count, all->entries[i]);
    dp_table_clear(&listed);
    return selected;
}

static void emit(void *sink, const void *bytes, size_t size)
{
    dp_text_append(sink, bytes, size);
}

static bool serialize(const struct dp_region *region, struct dp_process *self, struct dp_snapshot *snapshot,
                      struct dp_table_entry *entry, struct dp_error *error)
{
    struct dp_text bytes = {.heap = &self->heap};
    dp_leave_call(self);
    const bool is_saved = region->serializer->save(region->memory, emit, &bytes);
    dp_resume_call(self);
    DP_APPEND(&self->heap, snapshot->serialized, snapshot->serialized_count, bytes.bytes);
    entry->bytes = bytes.bytes;
    entry->size = bytes.length;
    return is_saved || DP_FAIL(error, "the serializer of region %d failed", entry->id);
}

bool dp_regions_capture(const struct dp_regions *regions, struct dp_selection selection,
                        struct dp_process *self, struct dp_snapshot *snapshot, struct dp_error *error)
{
    struct dp_table all = {0};
    for (size_t i = 0; i < regions->by_id.capacity; i++) {
        const struct dp_region *region = regions->by_id.slots[i].value;
        if (region)
            DP_APPEND(
                &self->heap, all.entries, all.count,
                (struct dp_table_entry){.id = region->id, .size = region->size, .bytes = region->memory});
    }
    dp_table_sort(&all);
    *snapshot = (struct dp_snapshot){.table = select_from(&all, selection, &self->heap)};
    dp_table_clear(&all);
    for (size_t i = 0; i < snapshot->table.count; i++) {
        struct dp_table_entry *entry = &snapshot->table.entries[i];
        const struct dp_region *region = find(regions, entry->id);
        if (region && region->serializer && !serialize(region, self, snapshot, entry, error))
            return false;
    }
    return snapshot->table.count > 0 || DP_FAIL(error, "no protected region is there to write");
}

void dp_snapshot_release(struct dp_snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->serialized_count; i++)
        dp_free(snapshot->serialized[i]);
    dp_free(snapshot->serialized);
    dp_table_clear(&snapshot->table);
}

static bool check_fit(const struct dp_region *region, const struct dp_table_entry *stored,
                      struct dp_error *error)
{
    if (!region)
        return DP_FAIL(error, "region %d is stored but not protected", stored->id);
    return region->serializer || region->size >= stored->size ||
           DP_FAIL(error, "region %d was stored with %" PRIu64 " bytes, but only %" PRIu64 " are protected",
                   stored->id, stored->size, region->size);
}

static bool deserialize(const struct dp_region *region, const struct dp_table_entry *stored,
                        struct dp_stream *input, struct dp_error *error)
{
    struct dp_process *self = input->dirs->self;
    void *bytes = dp_try_alloc(&self->heap, stored->size);
    if (!bytes)
        return DP_FAIL(error, "there is no memory for the %" PRIu64 " bytes of region %d", stored->size,
                       stored->id);
    bool is_loaded = dp_stream_read(input, bytes, stored->size, error);
    if (is_loaded) {
        dp_leave_call(self);
        is_loaded = region->serializer->load(region->memory, bytes, stored->size) ||
                    DP_FAIL(error, "the deserializer of region %d failed", stored->id);
        dp_resume_call(self);
    }
    dp_free(bytes);
    return is_loaded;
}

/* A deserializer may have changed what is protected, so the fit is checked again. */
static bool fill(const struct dp_region *region, const struct dp_table_entry *stored, struct dp_stream *input,
                 struct dp_error *error)
{
    input->offset = stored->offset;
    return check_fit(region, stored, error) &&
           (region->serializer ? deserialize(region, stored, input, error)
                               : dp_stream_read(input, region->memory, stored->size, error));
}

bool dp_regions_read(const struct dp_regions *regions, const struct dp_table *table,
                     struct dp_selection selection, struct dp_stream *input, bool *is_whole,
                     struct dp_error *error)
{
    struct dp_table selected = select_from(table, selection, input->dirs->heap);
    *is_whole = selected.count == table->count;
    input->crc = table->crc;
    bool is_read = true;
    for (size_t i = 0; is_read && i < selected.count; i++)
        is_read = check_fit(find(regions, selected.entries[i].id), &selected.entries[i], error);
    for (size_t i = 0; is_read && i < selected.count; i++)
        is_read = fill(find(regions, selected.entries[i].id), &selected.entries[i], input, error);
    dp_table_clear(&selected);
    return is_read;
}
