#include "message/native/message.h"

#include <string.h>

struct dp_native_message *dp_native_message_blank(struct dp_heap *heap, size_t size)
{
    struct dp_native_message *native_message = dp_resize(heap, NULL, sizeof *native_message + size);
    *native_message = (struct dp_native_message){.users = 1, .size = size};
    dp_list_init(&native_message->link);
    return native_message;
}

struct dp_native_message *dp_native_message_new(struct dp_heap *heap, struct dp_native_message_head head,
                                                const char *name, const void *body, size_t body_size)
{
    head.name_size = (uint16_t)(strlen(name) + 1);
    struct dp_native_message *native_message =
        dp_native_message_blank(heap, sizeof head + head.name_size + body_size);
    native_message->head = head;
    memcpy(native_message->name, name, head.name_size);
    if (body)
        memcpy(dp_native_message_body(native_message), body, body_size);
    return native_message;
}

bool dp_native_message_is_sound(const struct dp_native_message *native_message)
{
    const size_t name_size = native_message->head.name_size;
    return native_message->size >= sizeof native_message->head + name_size &&
           native_message->head.kind < DP_NATIVE_MESSAGE_EVENT &&
           strnlen(native_message->name, name_size) + 1 == name_size;
}

void dp_native_message_free(struct dp_native_message *native_message)
{
    dp_list_remove(&native_message->link);
    dp_native_message_unindex(native_message);
    dp_unpacked_free(&native_message->unpacked);
    dp_free(native_message);
}
