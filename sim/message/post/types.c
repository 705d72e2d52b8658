/* Message types, and the letters that carry them. */
#include "message/post.h"

#include <string.h>

static doppel_type *find_type(const struct dp_post *post, const char *name, int version)
{
    doppel_type *namesake = NULL;
    for (doppel_type *type = post->newest_type; type; type = type->older)
        if ((!namesake || type->version == version) && strcmp(type->name, name) == 0)
            namesake = type;
    return namesake;
}

static bool fits(const struct dp_shape *shape, size_t size, const doppel_type *known, struct dp_error *error)
{
    if (shape->size != size)
        return DP_FAIL(error, "it describes %zu bytes, and the payload has %zu", shape->size, size);
    return !known || known->shape->fingerprint == shape->fingerprint ||
           DP_FAIL(error, "version %d is already declared as '%s'", known->version, known->layout);
}

doppel_type *dp_post_declare(struct dp_post *post, const char *name, int version, const char *layout,
                             size_t size)
{
    doppel_type *type = find_type(post, name, version);
    if (type && type->version != version)
        type = NULL;
    struct dp_error error;
    const struct dp_shape *shape =
        type && strcmp(type->layout, layout) == 0 ? type->shape : dp_shape_parse(post->heap, layout, &error);
    if (!shape || !fits(shape, size, type, &error)) {
        dp_post_fail(post, DOPPEL_ERROR, "the layout of '%s': %s", name, error.text);
        return NULL;
    }
    if (type)
        return type;
    type = DP_NEW(post->heap, doppel_type);
    *type = (doppel_type){.older = post->newest_type,
                          .name = dp_copy_text(post->heap, name),
                          .layout = dp_copy_text(post->heap, layout),
                          .version = version,
                          .shape = shape};
    return post->newest_type = type;
}

struct dp_letter *dp_letter_write(struct dp_post *post, struct dp_letter_head head, const doppel_type *type,
                                  const void *payload)
{
    size_t size;
    struct dp_error error;
    if (!dp_payload_measure(type->shape, payload, &size, &error)) {
        dp_post_fail(post, DOPPEL_ERROR, "the payload of '%s': %s", type->name, error.text);
        return NULL;
    }
    head.version = type->version;
    head.fingerprint = type->shape->fingerprint;
    struct dp_letter *letter = dp_letter_new(post->heap, head, type->name, NULL, size);
    dp_payload_pack(type->shape, payload, dp_letter_body(letter));
    return letter;
}

doppel_type *dp_letter_type(const struct dp_post *post, const struct dp_letter *letter)
{
    return find_type(post, letter->name, letter->head.version);
}

static bool unpack(struct dp_post *post, struct dp_letter *letter, const doppel_type *type,
                   struct dp_error *error)
{
    if (!type)
        return DP_FAIL(error, "is of no type that is declared here");
    if (strcmp(type->name, letter->name) != 0)
        return DP_FAIL(error, "is not the '%s' that was expected", type->name);
    if (type->version != letter->head.version)
        return DP_FAIL(error, "has version %d, and here it has version %d", letter->head.version,
                       type->version);
    if (type->shape->fingerprint != letter->head.fingerprint)
        return DP_FAIL(error, "has another layout than '%s'", type->layout);
    return letter->unpacked.count ||
           dp_payload_unpack(type->shape, dp_letter_body(letter), dp_letter_body_size(letter), post->heap,
                             &letter->unpacked) ||
           DP_FAIL(error, "is damaged");
}

int dp_letter_open(struct dp_post *post, struct dp_letter *letter, doppel_type *type)
{
    struct doppel_message *message = &letter->message;
    struct dp_error error;
    message->is_call = letter->head.kind == DP_LETTER_CALL;
    if (unpack(post, letter, type, &error)) {
        message->type = type;
        message->payload = letter->unpacked.blocks[0];
        return 0;
    }
    if (message->from->peer)
        dp_post_fail(post, DOPPEL_MISMATCH, "'%s' from task %d %s", letter->name, message->from->peer->task,
                     error.text);
    else
        dp_post_fail(post, DOPPEL_MISMATCH, "'%s' in %s %s", letter->name, message->from->path, error.text);
    if (message->is_call)
        dp_call_refuse(post, letter, post->error);
    dp_letter_free(letter);
    return DOPPEL_MISMATCH;
}
