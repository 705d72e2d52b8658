/* Datatypes: where the bytes of a message lie in memory. On the wire they are packed, in the type's order. */
#pragma once

#include "base/heap.h"

#include <stdint.h>

/* Predefined types are constants shared by all ranks. Derived ones live in a rank's heap and count their
 * users. */
struct dp_type {
    size_t size;                             /* of the data in one item */
    ptrdiff_t lower_bound, extent;           /* items follow each other at `extent` */
    ptrdiff_t true_lower_bound, true_extent; /* of the bytes that one item touches */
    bool is_dense; /* any number of items is one run of bytes, in order, from true_lower_bound */
};

extern const struct dp_type dp_type_byte, dp_type_int32, dp_type_int64, dp_type_uint64, dp_type_double;

/* Neither does anything to a predefined type. */
void dp_type_retain(const struct dp_type *type);
void dp_type_release(const struct dp_type *type);

/* `count` items at `base`, which may be null for a type with absolute addresses. */
struct dp_buffer {
    void *base;
    size_t count;
    const struct dp_type *type;
};

/* Sending never writes to a buffer, so one made of constant bytes may be sent. */
static inline struct dp_buffer dp_items(const void *base, size_t count, const struct dp_type *type)
{
    return (struct dp_buffer){(void *)(uintptr_t)base, count, type};
}

static inline struct dp_buffer dp_bytes(const void *base, size_t size)
{
    return dp_items(base, size, &dp_type_byte);
}

static inline size_t dp_buffer_size(struct dp_buffer buffer)
{
    return buffer.count * buffer.type->size;
}

/* The first byte of a buffer whose type is dense. */
static inline void *dp_buffer_start(struct dp_buffer buffer)
{
    return (void *)((uintptr_t)buffer.base + (uintptr_t)buffer.type->true_lower_bound);
}

/* `count` items, starting `first` items into the buffer. */
static inline struct dp_buffer dp_buffer_slice(struct dp_buffer buffer, ptrdiff_t first, size_t count)
{
    const uintptr_t base = (uintptr_t)buffer.base + (uintptr_t)(first * buffer.type->extent);
    return (struct dp_buffer){(void *)base, count, buffer.type};
}

/* Copy `size` bytes of the buffer's packed form, from `offset` in it. Both may start and end anywhere, even
 * inside a number, and finding the start does not walk the bytes before it. */
void dp_pack(struct dp_buffer from, size_t offset, void *to, size_t size);
void dp_unpack(struct dp_buffer to, size_t offset, const void *from, size_t size);

/* Copies as many packed bytes as both buffers hold, with no full copy in between. */
void dp_buffer_copy(struct dp_buffer to, struct dp_buffer from);
