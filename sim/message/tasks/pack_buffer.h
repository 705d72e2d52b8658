/* Pack buffers: tagged messages that are packed and unpacked piece by piece, as PVM's are. */
#pragma once

#include "base/text/text.h"
#include "message/endpoint/matching.h"

enum dp_pack_buffer_role {
    DP_PACK_BUFFER_PLAIN,
    DP_PACK_BUFFER_REQUEST, /* to the manager, whose reply has the same tag */
    DP_PACK_BUFFER_RETURNED /* in place of a reply: ask the new manager */
};

struct dp_pack_buffer {
    struct dp_match match;
    struct dp_match_queue *mailbox; /* that holds it, or null */
    struct dp_text contents;
    size_t cursor;
    bool is_overdrawn; /* more was taken than it holds */
    int source, tag;
    enum dp_pack_buffer_role role;
    int handle; /* by which the program knows it, or 0 */
};

struct dp_pack_buffer *dp_pack_buffer_new(struct dp_heap *heap);

/* Takes it out of its mailbox, if it is in one. */
void dp_pack_buffer_unqueue(struct dp_pack_buffer *buffer);

/* Unqueues it too. Null is harmless. */
void dp_pack_buffer_free(struct dp_pack_buffer *buffer);

void dp_pack_buffer_put_int(struct dp_pack_buffer *buffer, int number);
void dp_pack_buffer_put_text(struct dp_pack_buffer *buffer, const char *text);

/* Each overdraws the pack buffer if what it asks for is not there, and then gives null, 0 or "". Pointers
 * lead into the pack buffer. */
const void *dp_pack_buffer_take(struct dp_pack_buffer *buffer, size_t size);
int dp_pack_buffer_take_int(struct dp_pack_buffer *buffer);
char *dp_pack_buffer_take_text(struct dp_pack_buffer *buffer);

/* The number of items that follow, which the pack buffer could really hold. */
int dp_pack_buffer_take_count(struct dp_pack_buffer *buffer);

static inline size_t dp_pack_buffer_left(const struct dp_pack_buffer *buffer)
{
    return buffer->contents.length - buffer->cursor;
}
