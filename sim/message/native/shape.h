/* Shapes: how a payload lies in memory, and its packed form. That is its numbers, packed by the datatype
 * engine, and then whatever its pointers lead to, in the order of the members. */
#pragma once

#include "base/error.h"
#include "message/datatype.h"

#define DP_LARGEST_PAYLOAD ((size_t)1 << 30)

/* A member that is a pointer, or holds some. */
struct dp_reference {
    const char *name;
    const struct dp_shape *shape;
    size_t offset;
    size_t count;                   /* of the items in place */
    const struct dp_shape *counter; /* or, if it points to its items, the integer that counts them */
    size_t counter_offset;
};

struct dp_shape {
    enum { DP_SHAPE_OTHER, DP_SHAPE_SIGNED, DP_SHAPE_UNSIGNED, DP_SHAPE_STRING } kind;
    size_t size, alignment;
    size_t least_packed_size;
    uint64_t fingerprint;          /* equal for shapes that mean the same; files hold it */
    const struct dp_type *numbers; /* with an extent of `size`; null if there are none */
    struct dp_reference *references;
    size_t reference_count;
};

/* From the notation of doppel_declare. It lasts as long as the heap. Null on failure. */
const struct dp_shape *dp_shape_parse(struct dp_heap *heap, const char *layout, struct dp_error *error);

bool dp_payload_measure(const struct dp_shape *shape, const void *payload, size_t *size,
                        struct dp_error *error);

/* Of a payload that has been measured. */
void dp_payload_pack(const struct dp_shape *shape, const void *payload, void *to);

struct dp_unpacked {
    void **blocks; /* the first is the payload */
    size_t count;
};

/* False if the bytes are not a payload of this shape. The result points into them, and is freed
 * either way. */
bool dp_payload_unpack(const struct dp_shape *shape, void *bytes, size_t size, struct dp_heap *heap,
                       struct dp_unpacked *unpacked);
void dp_unpacked_free(struct dp_unpacked *unpacked);
