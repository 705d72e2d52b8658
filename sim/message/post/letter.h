/* Letters: what one task's post sends to another's, or writes to a file. A letter is a head, a name and a
 * body. */
#pragma once

#include "message/endpoint.h"
#include "message/endpoint/matching.h"
#include "message/post/shape.h"

#include <doppel/event.h>

enum { DP_LONGEST_NAME = 255 };

enum dp_letter_kind {
    /* With the name of a type, and a packed payload. Files hold only the first. */
    DP_LETTER_MESSAGE,
    DP_LETTER_CALL,
    DP_LETTER_ANSWER,

    DP_LETTER_REFUSAL,     /* the origin's host and a reason; with no ticket, the port is closed */
    DP_LETTER_ECHO,        /* filler */
    DP_LETTER_PUT,         /* a span of a region, and its new bytes */
    DP_LETTER_GET,         /* a span of a region */
    DP_LETTER_SERVED,      /* answers those three */
    DP_LETTER_FLUSH,       /* once it is taken, so are all before it */
    DP_LETTER_PACK_BUFFER, /* see tasks.h: `version` is its tag, `origin` its source and `ticket` its role */
    DP_LETTER_EVENT,       /* never sent: a doppel_event that keeps its place in the inbox */
};

/* Files hold it, so it changes only with their version. */
struct dp_letter_head {
    uint8_t kind;
    uint8_t side;       /* the sender's */
    uint16_t name_size; /* with its NUL */
    uint16_t port, sender_port;
    int32_t version; /* of the type; in a refusal, the error's code */
    int32_t origin;  /* of a refusal */
    uint64_t fingerprint;
    uint64_t ticket; /* ties an answer to its call */
};

_Static_assert(sizeof(struct dp_letter_head) == 32, "it has no padding");

struct dp_letter {
    struct doppel_message message; /* once it has been opened */
    struct dp_link link;
    struct dp_request request;
    struct dp_unpacked unpacked;
    uint64_t serial; /* its place in the inbox */
    struct dp_match match;
    struct dp_match_queue *index; /* the inbox's, while the letter is in that; or null */
    int users;
    bool is_answered;
    bool was_passed; /* by every handler */

    size_t size; /* from here on */
    struct dp_letter_head head;
    char name[];
};

static inline void dp_letter_unindex(struct dp_letter *letter)
{
    if (letter->index)
        dp_match_remove(letter->index, &letter->match);
    letter->index = NULL;
}

static inline struct dp_letter *dp_letter_at(struct dp_link *link)
{
    return DP_CONTAINER_OF(link, struct dp_letter, link);
}

static inline struct dp_letter *dp_letter_of(struct doppel_message *message)
{
    return DP_CONTAINER_OF(message, struct dp_letter, message);
}

static inline char *dp_letter_body(struct dp_letter *letter)
{
    return letter->name + letter->head.name_size;
}

static inline size_t dp_letter_body_size(const struct dp_letter *letter)
{
    return letter->size - sizeof letter->head - letter->head.name_size;
}

/* With room for `size` bytes, which are yet to come. */
struct dp_letter *dp_letter_blank(struct dp_heap *heap, size_t size);

/* The body is copied unless it is null. */
struct dp_letter *dp_letter_new(struct dp_heap *heap, struct dp_letter_head head, const char *name,
                                const void *body, size_t body_size);

/* Whether bytes that have come hold a head and a name. */
bool dp_letter_is_sound(const struct dp_letter *letter);

/* Takes it out of its list too. */
void dp_letter_free(struct dp_letter *letter);
