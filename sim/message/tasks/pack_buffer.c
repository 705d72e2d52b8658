#include "message/tasks/pack_buffer.h"

#include <string.h>

struct dp_pack_buffer *dp_pack_buffer_new(struct dp_heap *heap)
{
    struct dp_pack_buffer *pack_buffer = DP_NEW(heap, struct dp_pack_buffer);
    pack_buffer->contents.heap = heap;
    dp_text_append(&pack_buffer->contents, "", 0);
    return pack_buffer;
}

void dp_pack_buffer_unqueue(struct dp_pack_buffer *pack_buffer)
{
    if (pack_buffer->mailbox)
        dp_match_remove(pack_buffer->mailbox, &pack_buffer->match);
    pack_buffer->mailbox = NULL;
}

void dp_pack_buffer_free(struct dp_pack_buffer *pack_buffer)
{
    if (!pack_buffer)
        return;
    dp_pack_buffer_unqueue(pack_buffer);
    dp_free(pack_buffer->contents.bytes);
    dp_free(pack_buffer);
}

void dp_pack_buffer_put_int(struct dp_pack_buffer *pack_buffer, int number)
{
    dp_text_append(&pack_buffer->contents, (const char *)&number, sizeof number);
}

void dp_pack_buffer_put_text(struct dp_pack_buffer *pack_buffer, const char *text)
{
    const size_t size = strlen(text) + 1;
    dp_pack_buffer_put_int(pack_buffer, (int)size);
    dp_text_append(&pack_buffer->contents, text, size);
}

const void *dp_pack_buffer_take(struct dp_pack_buffer *pack_buffer, size_t size)
{
    if (size > dp_pack_buffer_left(pack_buffer)) {
        pack_buffer->is_overdrawn = true;
        return NULL;
    }
    pack_buffer->cursor += size;
    return pack_buffer->contents.bytes + pack_buffer->cursor - size;
}

int dp_pack_buffer_take_int(struct dp_pack_buffer *pack_buffer)
{
    int number = 0;
    const void *bytes = dp_pack_buffer_take(pack_buffer, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    return number;
}

char *dp_pack_buffer_take_text(struct dp_pack_buffer *pack_buffer)
{
    const int size = dp_pack_buffer_take_int(pack_buffer);
    char *text = pack_buffer->contents.bytes + pack_buffer->cursor;
    if (size > 0 && dp_pack_buffer_take(pack_buffer, (size_t)size) && text[size - 1] == '\0')
        return text;
    pack_buffer->is_overdrawn = true;
    return pack_buffer->contents.bytes + pack_buffer->contents.length;
}

int dp_pack_buffer_take_count(struct dp_pack_buffer *pack_buffer)
{
    const int count = dp_pack_buffer_take_int(pack_buffer);
    if (count >= 0 && (size_t)count <= dp_pack_buffer_left(pack_buffer) / sizeof(int))
        return count;
    pack_buffer->is_overdrawn = true;
    return 0;
}
