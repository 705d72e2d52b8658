#include "message/tasks/pack_buffer.h"

#include <string.h>

struct dp_pack_buffer *dp_pack_buffer_new(struct dp_heap *heap)
{
    struct dp_pack_buffer *buffer = DP_NEW(heap, struct dp_pack_buffer);
    buffer->contents.heap = heap;
    dp_text_append(&buffer->contents, "", 0);
    return buffer;
}

void dp_pack_buffer_unqueue(struct dp_pack_buffer *buffer)
{
    if (buffer->mailbox)
        dp_match_remove(buffer->mailbox, &buffer->match);
    buffer->mailbox = NULL;
}

void dp_pack_buffer_free(struct dp_pack_buffer *buffer)
{
    if (!buffer)
        return;
    dp_pack_buffer_unqueue(buffer);
    dp_free(buffer->contents.bytes);
    dp_free(buffer);
}

void dp_pack_buffer_put_int(struct dp_pack_buffer *buffer, int number)
{
    dp_text_append(&buffer->contents, (const char *)&number, sizeof number);
}

void dp_pack_buffer_put_text(struct dp_pack_buffer *buffer, const char *text)
{
    const size_t size = strlen(text) + 1;
    dp_pack_buffer_put_int(buffer, (int)size);
    dp_text_append(&buffer->contents, text, size);
}

const void *dp_pack_buffer_take(struct dp_pack_buffer *buffer, size_t size)
{
    if (size > dp_pack_buffer_left(buffer)) {
        buffer->is_overdrawn = true;
        return NULL;
    }
    buffer->cursor += size;
    return buffer->contents.bytes + buffer->cursor - size;
}

int dp_pack_buffer_take_int(struct dp_pack_buffer *buffer)
{
    int number = 0;
    const void *bytes = dp_pack_buffer_take(buffer, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    return number;
}

char *dp_pack_buffer_take_text(struct dp_pack_buffer *buffer)
{
    const int size = dp_pack_buffer_take_int(buffer);
    char *text = buffer->contents.bytes + buffer->cursor;
    if (size > 0 && dp_pack_buffer_take(buffer, (size_t)size) && text[size - 1] == '\0')
        return text;
    buffer->is_overdrawn = true;
    return buffer->contents.bytes + buffer->contents.length;
}

int dp_pack_buffer_take_count(struct dp_pack_buffer *buffer)
{
    const int count = dp_pack_buffer_take_int(buffer);
    if (count >= 0 && (size_t)count <= dp_pack_buffer_left(buffer) / sizeof(int))
        return count;
    buffer->is_overdrawn = true;
    return 0;
}
