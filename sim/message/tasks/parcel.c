#include "message/tasks/parcel.h"

#include <string.h>

struct dp_parcel *dp_parcel_new(struct dp_heap *heap)
{
    struct dp_parcel *parcel = DP_NEW(heap, struct dp_parcel);
    parcel->contents.heap = heap;
    dp_text_append(&parcel->contents, "", 0);
    return parcel;
}

void dp_parcel_unqueue(struct dp_parcel *parcel)
{
    if (parcel->mailbox)
        dp_match_remove(parcel->mailbox, &parcel->match);
    parcel->mailbox = NULL;
}

void dp_parcel_free(struct dp_parcel *parcel)
{
    if (!parcel)
        return;
    dp_parcel_unqueue(parcel);
    dp_free(parcel->contents.bytes);
    dp_free(parcel);
}

void dp_parcel_put_int(struct dp_parcel *parcel, int number)
{
    dp_text_append(&parcel->contents, (const char *)&number, sizeof number);
}

void dp_parcel_put_text(struct dp_parcel *parcel, const char *text)
{
    const size_t size = strlen(text) + 1;
    dp_parcel_put_int(parcel, (int)size);
    dp_text_append(&parcel->contents, text, size);
}

const void *dp_parcel_take(struct dp_parcel *parcel, size_t size)
{
    if (size > dp_parcel_left(parcel)) {
        parcel->is_overdrawn = true;
        return NULL;
    }
    parcel->cursor += size;
    return parcel->contents.bytes + parcel->cursor - size;
}

int dp_parcel_take_int(struct dp_parcel *parcel)
{
    int number = 0;
    const void *bytes = dp_parcel_take(parcel, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    return number;
}

char *dp_parcel_take_text(struct dp_parcel *parcel)
{
    const int size = dp_parcel_take_int(parcel);
    char *text = parcel->contents.bytes + parcel->cursor;
    if (size > 0 && dp_parcel_take(parcel, (size_t)size) && text[size - 1] == '\0')
        return text;
    parcel->is_overdrawn = true;
    return parcel->contents.bytes + parcel->contents.length;
}

int dp_parcel_take_count(struct dp_parcel *parcel)
{
    const int count = dp_parcel_take_int(parcel);
    if (count >= 0 && (size_t)count <= dp_parcel_left(parcel) / sizeof(int))
        return count;
    parcel->is_overdrawn = true;
    return 0;
}
