#include "message/endpoint/retention.h"

#include <string.h>

struct record {
    uint64_t size;
    unsigned char frame[];
};

static struct record *record_at(const struct dp_retention *retention, size_t offset)
{
    return (struct record *)(void *)(retention->bytes + offset);
}

static size_t span_of(size_t size)
{
    return sizeof(struct record) + size + -size % sizeof(struct record);
}

/* Leaves at least as much free as it moves, so a byte is moved once on average at most. */
static void make_room(struct dp_retention *retention, struct dp_heap *heap, size_t span)
{
    const size_t held = retention->end - retention->start;
    if (retention->start > 0)
        memmove(retention->bytes, retention->bytes + retention->start, held);
    retention->start = 0;
    retention->end = held;
    if (retention->capacity < 2 * held + span) {
        retention->capacity = 4 * held + span;
        retention->bytes = dp_resize(heap, retention->bytes, retention->capacity);
    }
}

void dp_retention_add(struct dp_retention *retention, struct dp_heap *heap, const struct dp_frame *frame)
{
    const size_t size = frame->head_size + frame->body_size;
    if (retention->capacity - retention->end < span_of(size))
        make_room(retention, heap, span_of(size));
    struct record *record = record_at(retention, retention->end);
    record->size = size;
    memcpy(record->frame, frame->head, frame->head_size);
    if (frame->body_size > 0)
        memcpy(record->frame + frame->head_size, frame->body, frame->body_size);
    retention->cursor = retention->end += span_of(size);
}

void dp_retention_release(struct dp_retention *retention, uint32_t sequence)
{
    for (; retention->oldest != sequence; retention->oldest++)
        retention->start += span_of(record_at(retention, retention->start)->size);
    if (retention->start == retention->end)
        retention->start = retention->cursor = retention->end = 0;
    else if (retention->cursor < retention->start)
        retention->cursor = retention->start;
}

struct dp_frame dp_retention_peek(const struct dp_retention *retention)
{
    const struct record *record = record_at(retention, retention->cursor);
    return (struct dp_frame){.head = record->frame, .head_size = record->size};
}

void dp_retention_advance(struct dp_retention *retention)
{
    retention->cursor += span_of(record_at(retention, retention->cursor)->size);
}
