#include "message/native/message.h"

#include <string.h>

struct dp_native_message *dp_native_message_blank(struct dp_heap *heap, size_t size)
{
    struct dp_native_message *message = dp_resize(heap, NULL, sizeof *message + size);
    *message = (struct dp_native_message){.users = 1, .size = size};
    dp_list_init(&message->link);
    return message;
}

struct dp_native_message *dp_native_message_new(struct dp_heap *heap, struct dp_native_head head,
                                                const char *name, const void *body, size_t body_size)
{
    head.name_size = (uint16_t)(strlen(name) + 1);
    struct dp_native_message *message =
        dp_native_message_blank(heap, sizeof head + head.name_size + body_size);
    message->head = head;
    memcpy(message->name, name, head.name_size);
    if (body)
        memcpy(dp_native_message_body(message), body, body_size);
    return message;
}

bool dp_native_message_is_sound(const struct dp_native_message *message)
{
    const size_t name_size = message->head.name_size;
    return message->size >= sizeof message->head + name_size && message->head.kind < DP_NATIVE_EVENT &&
           strnlen(message->name, name_size) + 1 == name_size;
}

void dp_native_message_free(struct dp_native_message *message)
{
    dp_list_remove(&message->link);
    dp_native_message_unindex(message);
    dp_unpacked_free(&message->unpacked);
    dp_free(message);
}
