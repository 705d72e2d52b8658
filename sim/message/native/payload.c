/* Packing and unpacking payloads. A string is packed as its size with the NUL, in 32 bits, and then its
 * bytes. A null one has a size of 0. */
#include "message/native/shape.h"

#include <string.h>

/* SIZE_MAX for a negative count. */
static size_t count_of(const struct dp_reference *reference, const char *holder)
{
    const size_t size = reference->counter->size;
    uint64_t count = 0;
    memcpy(&count, holder + reference->counter_offset, size);
    return reference->counter->kind == DP_SHAPE_SIGNED && count >> (8 * size - 1) ? SIZE_MAX : count;
}

static size_t size_of_numbers(const struct dp_shape *shape, size_t count)
{
    return shape->numbers ? count * shape->numbers->size : 0;
}

/* ---- Packing ---- */

struct packer {
    char *to; /* null while it only measures */
    size_t size;
    struct dp_error *error;
};

static bool pack_buffer(struct packer *packer, struct dp_buffer buffer)
{
    if (buffer.count > (DP_LARGEST_PAYLOAD - packer->size) / buffer.type->size)
        return DP_FAIL(packer->error, "it is larger than 1 GiB");
    if (packer->to && buffer.count)
        dp_pack(buffer, 0, packer->to + packer->size, dp_buffer_size(buffer));
    packer->size += dp_buffer_size(buffer);
    return true;
}

static bool pack_string(struct packer *packer, const char *string)
{
    const size_t size = string ? strlen(string) + 1 : 0;
    const uint32_t prefix = (uint32_t)size;
    return pack_buffer(packer, dp_bytes(&prefix, sizeof prefix)) &&
           pack_buffer(packer, dp_bytes(string, size));
}

static bool pack_items(struct packer *packer, const struct dp_shape *shape, const char *items, size_t count);

static bool pack_counted(struct packer *packer, const struct dp_reference *array, const char *holder)
{
    const size_t count = count_of(array, holder);
    const char *items;
    memcpy(&items, holder + array->offset, sizeof items);
    if (count > DP_LARGEST_PAYLOAD)
        return DP_FAIL(packer->error, "the count of '%s' is negative, or too large", array->name);
    if (count && !items)
        return DP_FAIL(packer->error, "'%s' is null, with a count of %zu", array->name, count);
    return pack_items(packer, array->shape, items, count);
}

static bool pack_referents(struct packer *packer, const struct dp_shape *shape, const char *items,
                           size_t count)
{
    for (size_t i = 0; i < count && (shape->reference_count || shape->kind == DP_SHAPE_STRING); i++) {
        const char *item = items + i * shape->size;
        if (shape->kind == DP_SHAPE_STRING && !pack_string(packer, *(char *const *)(const void *)item))
            return false;
        for (size_t j = 0; j < shape->reference_count; j++) {
            const struct dp_reference *member = &shape->references[j];
            if (member->counter
                    ? !pack_counted(packer, member, item)
                    : !pack_referents(packer, member->shape, item + member->offset, member->count))
                return false;
        }
    }
    return true;
}

static bool pack_items(struct packer *packer, const struct dp_shape *shape, const char *items, size_t count)
{
    return (!shape->numbers || pack_buffer(packer, dp_items(items, count, shape->numbers))) &&
           pack_referents(packer, shape, items, count);
}

bool dp_payload_measure(const struct dp_shape *shape, const void *payload, size_t *size,
                        struct dp_error *error)
{
    struct packer packer = {.error = error};
    if (!payload && shape->size)
        return DP_FAIL(error, "it is null");
    if (!pack_items(&packer, shape, payload, 1))
        return false;
    *size = packer.size;
    return true;
}

void dp_payload_pack(const struct dp_shape *shape, const void *payload, void *to)
{
    struct dp_error error;
    pack_items(&(struct packer){.to = to, .error = &error}, shape, payload, 1);
}

/* ---- Unpacking ---- */

struct unpacker {
    char *next;
    size_t left;
    struct dp_heap *heap;
    struct dp_unpacked *unpacked;
};

/* Null if there are too few. */
static char *take_bytes(struct unpacker *unpacker, size_t size)
{
    if (size > unpacker->left)
        return NULL;
    unpacker->left -= size;
    unpacker->next += size;
    return unpacker->next - size;
}

static bool unpack_string(struct unpacker *unpacker, char **string)
{
    uint32_t size;
    const char *prefix = take_bytes(unpacker, sizeof size);
    if (!prefix)
        return false;
    memcpy(&size, prefix, sizeof size);
    *string = size ? take_bytes(unpacker, size) : NULL;
    return !size || (*string && strnlen(*string, size) == size - 1);
}

static bool unpack_items(struct unpacker *unpacker, const struct dp_shape *shape, size_t count, void **items);

/* Bytes stay where they are. */
static bool unpack_counted(struct unpacker *unpacker, const struct dp_reference *array, char *holder)
{
    const size_t count = count_of(array, holder);
    void **items = (void *)(holder + array->offset);
    if (count && array->shape->size == 1)
        return (*items = take_bytes(unpacker, count)) != NULL;
    return count == 0 || unpack_items(unpacker, array->shape, count, items);
}

static bool unpack_referents(struct unpacker *unpacker, const struct dp_shape *shape, char *items,
                             size_t count)
{
    if (shape->kind == DP_SHAPE_STRING) {
        for (size_t i = 0; i < count; i++)
            if (!unpack_string(unpacker, (void *)(items + i * shape->size)))
                return false;
        return true;
    }
    for (size_t i = 0; i < count * shape->reference_count; i++) {
        const struct dp_reference *member = &shape->references[i % shape->reference_count];
        char *holder = items + i / shape->reference_count * shape->size;
        if (member->counter
                ? !unpack_counted(unpacker, member, holder)
                : !unpack_referents(unpacker, member->shape, holder + member->offset, member->count))
            return false;
    }
    return true;
}

/* A count is believed only as far as there are bytes for it. */
static bool unpack_items(struct unpacker *unpacker, const struct dp_shape *shape, size_t count, void **items)
{
    if (shape->least_packed_size && count > unpacker->left / shape->least_packed_size)
        return false;
    *items = dp_alloc(unpacker->heap, count * shape->size);
    DP_APPEND(unpacker->heap, unpacker->unpacked->blocks, unpacker->unpacked->count, *items);
    const size_t size = size_of_numbers(shape, count);
    if (size)
        dp_unpack(dp_items(*items, count, shape->numbers), 0, take_bytes(unpacker, size), size);
    return unpack_referents(unpacker, shape, *items, count);
}

bool dp_payload_unpack(const struct dp_shape *shape, void *bytes, size_t size, struct dp_heap *heap,
                       struct dp_unpacked *unpacked)
{
    struct unpacker unpacker = {bytes, size, heap, unpacked};
    void *payload;
    return unpack_items(&unpacker, shape, 1, &payload) && unpacker.left == 0;
}

void dp_unpacked_free(struct dp_unpacked *unpacked)
{
    for (size_t i = 0; i < unpacked->count; i++)
        dp_free(unpacked->blocks[i]);
    dp_free(unpacked->blocks);
    *unpacked = (struct dp_unpacked){0};
}
