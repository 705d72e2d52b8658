/* Parcels: tagged messages that are packed and unpacked piece by piece, as PVM's are. */
#pragma once

#include "base/text/text.h"
#include "message/endpoint/matching.h"

enum dp_parcel_role {
    DP_PARCEL_PLAIN,
    DP_PARCEL_REQUEST, /* to the manager, whose reply has the same tag */
    DP_PARCEL_RETURNED /* in place of a reply: ask the new manager */
};

struct dp_parcel {
    struct dp_match match;
    struct dp_match_queue *mailbox; /* that holds it, or null */
    struct dp_text contents;
    size_t cursor;
    bool is_overdrawn; /* more was taken than it holds */
    int source, tag;
    enum dp_parcel_role role;
    int handle; /* by which the program knows it, or 0 */
};

struct dp_parcel *dp_parcel_new(struct dp_heap *heap);

/* Takes it out of its mailbox, if it is in one. */
void dp_parcel_unqueue(struct dp_parcel *parcel);

/* Unqueues it too. Null is harmless. */
void dp_parcel_free(struct dp_parcel *parcel);

void dp_parcel_put_int(struct dp_parcel *parcel, int number);
void dp_parcel_put_text(struct dp_parcel *parcel, const char *text);

/* Each overdraws the parcel if what it asks for is not there, and then gives null, 0 or "". Pointers lead
 * into the parcel. */
const void *dp_parcel_take(struct dp_parcel *parcel, size_t size);
int dp_parcel_take_int(struct dp_parcel *parcel);
char *dp_parcel_take_text(struct dp_parcel *parcel);

/* The number of items that follow, which the parcel could really hold. */
int dp_parcel_take_count(struct dp_parcel *parcel);

static inline size_t dp_parcel_left(const struct dp_parcel *parcel)
{
    return parcel->contents.length - parcel->cursor;
}
