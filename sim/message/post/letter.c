#include "message/post/letter.h"

#include <string.h>

struct dp_letter *dp_letter_blank(struct dp_heap *heap, size_t size)
{
    struct dp_letter *letter = dp_resize(heap, NULL, sizeof *letter + size);
    *letter = (struct dp_letter){.users = 1, .size = size};
    dp_list_init(&letter->link);
    return letter;
}

struct dp_letter *dp_letter_new(struct dp_heap *heap, struct dp_letter_head head, const char *name,
                                const void *body, size_t body_size)
{
    head.name_size = (uint16_t)(strlen(name) + 1);
    struct dp_letter *letter = dp_letter_blank(heap, sizeof head + head.name_size + body_size);
    letter->head = head;
    memcpy(letter->name, name, head.name_size);
    if (body)
        memcpy(dp_letter_body(letter), body, body_size);
    return letter;
}

bool dp_letter_is_sound(const struct dp_letter *letter)
{
    const size_t name_size = letter->head.name_size;
    return letter->size >= sizeof letter->head + name_size && letter->head.kind < DP_LETTER_EVENT &&
           strnlen(letter->name, name_size) + 1 == name_size;
}

void dp_letter_free(struct dp_letter *letter)
{
    dp_list_remove(&letter->link);
    dp_letter_unindex(letter);
    dp_unpacked_free(&letter->unpacked);
    dp_free(letter);
}
