/* Message types, and the messages that carry them. */
#include "message/native.h"

#include <string.h>

static doppel_type *find_type(const struct dp_native *native, const char *name, int version)
{
    doppel_type *namesake = NULL;
    for (doppel_type *type = native->newest_type; type; type = type->older)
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

doppel_type *dp_native_declare(struct dp_native *native, const char *name, int version, const char *layout,
                               size_t size)
{
    doppel_type *type = find_type(native, name, version);
    if (type && type->version != version)
        type = NULL;
    struct dp_error error;
    const struct dp_shape *shape = type && strcmp(type->layout, layout) == 0
                                       ? type->shape
                                       : dp_shape_parse(native->heap, layout, &error);
    if (!shape || !fits(shape, size, type, &error)) {
        dp_native_fail(native, DOPPEL_ERROR, "the layout of '%s': %s", name, error.text);
        return NULL;
    }
    if (type)
        return type;
    type = DP_NEW(native->heap, doppel_type);
    *type = (doppel_type){.older = native->newest_type,
                          .name = dp_copy_text(native->heap, name),
                          .layout = dp_copy_text(native->heap, layout),
                          .version = version,
                          .shape = shape};
    return native->newest_type = type;
}

struct dp_native_message *dp_native_message_write(struct dp_native *native, struct dp_native_head head,
                                                  const doppel_type *type, const void *payload)
{
    size_t size;
    struct dp_error error;
    if (!dp_payload_measure(type->shape, payload, &size, &error)) {
        dp_native_fail(native, DOPPEL_ERROR, "the payload of '%s': %s", type->name, error.text);
        return NULL;
    }
    head.version = type->version;
    head.fingerprint = type->shape->fingerprint;
    struct dp_native_message *message = dp_native_message_new(native->heap, head, type->name, NULL, size);
    dp_payload_pack(type->shape, payload, dp_native_message_body(message));
    return message;
}

doppel_type *dp_native_message_type(const struct dp_native *native, const struct dp_native_message *message)
{
    return find_type(native, message->name, message->head.version);
}

static bool unpack(struct dp_native *native, struct dp_native_message *message, const doppel_type *type,
                   struct dp_error *error)
{
    if (!type)
        return DP_FAIL(error, "is of no type that is declared here");
    if (strcmp(type->name, message->name) != 0)
        return DP_FAIL(error, "is not the '%s' that was expected", type->name);
    if (type->version != message->head.version)
        return DP_FAIL(error, "has version %d, and here it has version %d", message->head.version,
                       type->version);
    if (type->shape->fingerprint != message->head.fingerprint)
        return DP_FAIL(error, "has another layout than '%s'", type->layout);
    return message->unpacked.count ||
           dp_payload_unpack(type->shape, dp_native_message_body(message),
                             dp_native_message_body_size(message), native->heap, &message->unpacked) ||
           DP_FAIL(error, "is damaged");
}

int dp_native_message_open(struct dp_native *native, struct dp_native_message *message, doppel_type *type)
{
    type = type ? type : dp_native_message_type(native, message);
    struct doppel_message *view = &message->view;
    struct dp_error error;
    view->is_call = message->head.kind == DP_NATIVE_CALL;
    if (unpack(native, message, type, &error)) {
        view->type = type;
        view->payload = message->unpacked.blocks[0];
        return 0;
    }
    if (view->from->peer)
        dp_native_fail(native, DOPPEL_MISMATCH, "'%s' from task %d %s", message->name, view->from->peer->task,
                       error.text);
    else
        dp_native_fail(native, DOPPEL_MISMATCH, "'%s' in %s %s", message->name, view->from->path, error.text);
    if (view->is_call)
        dp_call_refuse(native, message, native->error);
    dp_native_message_free(message);
    return DOPPEL_MISMATCH;
}
