/* A native message, as it goes to another task or to a file: a head, a name and a body. */
#pragma once

#include "message/endpoint.h"
#include "message/endpoint/matching.h"
#include "message/native/shape.h"

#include <doppel/event.h>

enum { DP_LONGEST_NAME = 255 };

enum dp_native_kind {
    /* With the name of a type, and a packed payload. Files hold only the first. */
    DP_NATIVE_MESSAGE,
    DP_NATIVE_CALL,
    DP_NATIVE_ANSWER,

    DP_NATIVE_REFUSAL,     /* the origin's host and a reason; with no call id, the port is closed */
    DP_NATIVE_ECHO,        /* filler */
    DP_NATIVE_PUT,         /* a span of a region, and its new bytes */
    DP_NATIVE_GET,         /* a span of a region */
    DP_NATIVE_SERVED,      /* answers those three */
    DP_NATIVE_FLUSH,       /* once it is taken, so are all before it */
    DP_NATIVE_PACK_BUFFER, /* see tasks.h: its tag, source and role are in `version`, `origin`, `call_id` */
    DP_NATIVE_EVENT,       /* never sent: a doppel_event that keeps its place in the inbox */
};

/* Files hold it, so it changes only with their version. */
struct dp_native_head {
    uint8_t kind;
    uint8_t side;       /* the sender's */
    uint16_t name_size; /* with its NUL */
    uint16_t port, sender_port;
    int32_t version; /* of the type; in a refusal, the error's code */
    int32_t origin;  /* of a refusal */
    uint64_t fingerprint;
    uint64_t call_id; /* ties an answer to its call */
};

_Static_assert(sizeof(struct dp_native_head) == 32, "it has no padding");

struct dp_native_message {
    struct doppel_message view; /* what the program sees, once it has been opened */
    struct dp_link link;
    struct dp_request request;
    struct dp_unpacked unpacked;
    uint64_t serial; /* its place in the inbox */
    struct dp_match match;
    struct dp_match_queue *index; /* the inbox's, while the message is in that; or null */
    int users;
    bool is_answered;
    bool was_passed; /* by every handler */

    size_t size; /* from here on */
    struct dp_native_head head;
    char name[];
};

static inline void dp_native_message_unindex(struct dp_native_message *message)
{
    if (message->index)
        dp_match_remove(message->index, &message->match);
    message->index = NULL;
}

static inline struct dp_native_message *dp_native_message_at(struct dp_link *link)
{
    return DP_CONTAINER_OF(link, struct dp_native_message, link);
}

static inline struct dp_native_message *dp_native_message_of(struct doppel_message *view)
{
    return DP_CONTAINER_OF(view, struct dp_native_message, view);
}

static inline char *dp_native_message_body(struct dp_native_message *message)
{
    return message->name + message->head.name_size;
}

static inline size_t dp_native_message_body_size(const struct dp_native_message *message)
{
    return message->size - sizeof message->head - message->head.name_size;
}

/* With room for `size` bytes, which are yet to come. */
struct dp_native_message *dp_native_message_blank(struct dp_heap *heap, size_t size);

/* The body is copied unless it is null. */
struct dp_native_message *dp_native_message_new(struct dp_heap *heap, struct dp_native_head head,
                                                const char *name, const void *body, size_t body_size);

/* Whether bytes that have come hold a head and a name. */
bool dp_native_message_is_sound(const struct dp_native_message *message);

/* Takes it out of its list too. */
void dp_native_message_free(struct dp_native_message *message);
