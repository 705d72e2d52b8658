#include "message/endpoint/retention.h"

#include <string.h>

struct record {
    uint32_t size, body_size; /* the second is 0 unless the body is lent */
    const void *body;
    unsigned char frame[];
};

static struct record *record_at(const struct dp_retention *retention, size_t offset)
{
    return (struct record *)(void *)(retention->bytes + offset);
}

static size_t span_of(size_t size)
{
    return sizeof(struct record) + size + -size % sizeof(uint64_t);
}

/* Leaves at least as much free as it moves, so a byte is moved once on average at most. */
static void make_room(struct dp_retention *retention, struct dp_heap *heap, size_t span)
{
    const size_t held = retention->end - retention->start;
    for (size_t moved = 0; retention->start > 0 && moved < held;
         moved += span_of(record_at(retention, moved)->size)) {
        const struct record *record = record_at(retention, retention->start + moved);
        memmove(retention->bytes + moved, record, sizeof *record + record->size - record->body_size);
    }
    retention->start = 0;
    retention->end = held;
    if (retention->capacity < 2 * held + span) {
        retention->capacity = 4 * held + span;
        retention->bytes = dp_resize(heap, retention->bytes, retention->capacity);
    }
}

void dp_retention_add(struct dp_retention *retention, struct dp_heap *heap, const struct dp_frame *frame,
                      bool is_lent)
{
    const size_t size = frame->head_size + frame->body_size;
    if (retention->capacity - retention->end < span_of(size))
        make_room(retention, heap, span_of(size));
    struct record *record = record_at(retention, retention->end);
    *record = (struct record){(uint32_t)size, is_lent ? (uint32_t)frame->body_size : 0, frame->body};
    dp_frame_copy(record->frame,
                  is_lent ? &(struct dp_frame){.head = frame->head, .head_size = frame->head_size} : frame);
    retention->lent += record->body_size;
    retention->cursor = retention->end += span_of(size);
}

void dp_retention_keep(struct dp_retention *retention)
{
    for (size_t offset = retention->start; retention->lent > 0;
         offset += span_of(record_at(retention, offset)->size)) {
        struct record *record = record_at(retention, offset);
        if (record->body_size > 0)
            memcpy(record->frame + record->size - record->body_size, record->body, record->body_size);
        retention->lent -= record->body_size;
        record->body_size = 0;
    }
}

void dp_retention_release(struct dp_retention *retention, uint32_t sequence)
{
    for (; retention->oldest != sequence; retention->oldest++) {
        const struct record *record = record_at(retention, retention->start);
        retention->lent -= record->body_size;
        retention->start += span_of(record->size);
    }
    if (retention->start == retention->end)
        retention->start = retention->cursor = retention->end = 0;
    else if (retention->cursor < retention->start)
        retention->cursor = retention->start;
}

struct dp_frame dp_retention_peek(const struct dp_retention *retention)
{
    const struct record *record = record_at(retention, retention->cursor);
    return (struct dp_frame){record->frame, record->size - record->body_size, record->body,
                             record->body_size};
}

void dp_retention_advance(struct dp_retention *retention)
{
    retention->cursor += span_of(record_at(retention, retention->cursor)->size);
}
