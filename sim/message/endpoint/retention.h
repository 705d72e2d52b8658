/* The frames that a peer has not acknowledged, oldest first, kept to be sent again on another path. */
#pragma once

#include "transports/socket.h"

struct dp_retention {
    unsigned char *bytes; /* a record for each frame, with room for a body that is lent */
    size_t start, end, capacity;
    size_t cursor;   /* the frames from here to the end have yet to take the present path */
    size_t lent;     /* bytes of bodies that are still their sender's */
    uint32_t oldest; /* the sequence number of the frame at the start */
};

/* Copies a frame that has just been sent, or if it `is_lent` only its head. None may be due. */
void dp_retention_add(struct dp_retention *retention, struct dp_heap *heap, const struct dp_frame *frame,
                      bool is_lent);

/* Copies the bodies that are lent. Most of a long message is acknowledged before it comes to that. */
void dp_retention_keep(struct dp_retention *retention);

/* Forgets the frames before this sequence number. */
void dp_retention_release(struct dp_retention *retention, uint32_t sequence);

static inline bool dp_retention_is_due(const struct dp_retention *retention)
{
    return retention->cursor < retention->end;
}

/* Makes every frame due. */
static inline void dp_retention_rewind(struct dp_retention *retention)
{
    retention->cursor = retention->start;
}

/* The first frame that is due, and the step past it. */
struct dp_frame dp_retention_peek(const struct dp_retention *retention);
void dp_retention_advance(struct dp_retention *retention);
