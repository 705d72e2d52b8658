/* Building derived types. Nothing here recurses, so they may nest to any depth. */
#include "message/datatype.h"

struct derived {
    struct dp_type type;
    size_t users;
    struct derived *next_unused; /* while it waits to be freed */
    struct dp_part parts[];
};

static struct derived *derived_of(const struct dp_type *type)
{
    return (struct derived *)(uintptr_t)type;
}

void dp_type_retain(const struct dp_type *type)
{
    if (type->is_derived)
        derived_of(type)->users++;
}

static void drop_user(const struct dp_type *type, struct derived **unused)
{
    if (type->is_derived && --derived_of(type)->users == 0) {
        derived_of(type)->next_unused = *unused;
        *unused = derived_of(type);
    }
}

void dp_type_release(const struct dp_type *type)
{
    struct derived *unused = NULL;
    drop_user(type, &unused);
    while (unused) {
        struct derived *derived = unused;
        unused = derived->next_unused;
        for (size_t i = 0; i < derived->type.part_count; i++)
            drop_user(derived->parts[i].type, &unused);
        dp_free(derived);
    }
}

bool dp_type_is_shared(const struct dp_type *type)
{
    return derived_of(type)->users > 1;
}

/* The least and the greatest of some displacements. */
struct range {
    bool exists;
    ptrdiff_t low, high;
};

/* A type in the making. */
struct builder {
    struct derived *made;
    struct range data, bounds, lower_marks, upper_marks;
    ptrdiff_t round_size;
    bool has_overflowed;
};

static ptrdiff_t add(struct builder *builder, ptrdiff_t a, ptrdiff_t b)
{
    ptrdiff_t sum;
    builder->has_overflowed |= __builtin_add_overflow(a, b, &sum);
    return sum;
}

static ptrdiff_t subtract(struct builder *builder, ptrdiff_t a, ptrdiff_t b)
{
    ptrdiff_t difference;
    builder->has_overflowed |= __builtin_sub_overflow(a, b, &difference);
    return difference;
}

static ptrdiff_t multiply(struct builder *builder, size_t count, ptrdiff_t each)
{
    ptrdiff_t product;
    builder->has_overflowed |= __builtin_mul_overflow(count, each, &product);
    return product;
}

/* Where the origins of the part's items lie, over all rounds. */
static struct range origins_of(struct builder *builder, struct dp_part part)
{
    const struct dp_type *type = &builder->made->type;
    const ptrdiff_t reaches[] = {multiply(builder, part.count - 1, part.type->extent),
                                 multiply(builder, type->rounds - 1, type->stride)};
    struct range origins = {true, part.displacement, part.displacement};
    for (size_t i = 0; i < DP_COUNT_OF(reaches); i++) {
        ptrdiff_t *end = reaches[i] < 0 ? &origins.low : &origins.high;
        *end = add(builder, *end, reaches[i]);
    }
    return origins;
}

/* Widens `range` to take in `length` bytes at `start` from each of the origins. */
static void cover(struct builder *builder, struct range *range, struct range origins, ptrdiff_t start,
                  ptrdiff_t length)
{
    const ptrdiff_t low = add(builder, origins.low, start), high = add(builder, origins.high, start + length);
    if (!range->exists || low < range->low)
        range->low = low;
    if (!range->exists || high > range->high)
        range->high = high;
    range->exists = true;
}

static void add_bounds(struct builder *builder, struct dp_part part)
{
    const struct dp_type *type = part.type;
    const struct range origins = origins_of(builder, part);
    cover(builder, &builder->bounds, origins, type->lower_bound, type->extent);
    if (type->size)
        cover(builder, &builder->data, origins, type->true_lower_bound, type->true_extent);
    if (type->has_lower_mark)
        cover(builder, &builder->lower_marks, origins, type->lower_bound, 0);
    if (type->has_upper_mark)
        cover(builder, &builder->upper_marks, origins, type->lower_bound + type->extent, 0);
}

/* Whether `part` only adds items to `last`. */
static bool continues(const struct dp_part *last, struct dp_part part)
{
    return last->type == part.type &&
           (size_t)part.displacement - (size_t)last->displacement == last->count * (size_t)last->type->extent;
}

static void add_data(struct builder *builder, struct dp_part part)
{
    struct dp_type *type = &builder->made->type;
    struct dp_part *parts = builder->made->parts;

    part.packed_offset = (size_t)builder->round_size;
    builder->round_size =
        add(builder, builder->round_size, multiply(builder, part.count, (ptrdiff_t)part.type->size));
    type->scalars += type->rounds * part.count * part.type->scalars;
    type->unit = type->part_count == 0 || type->unit == part.type->unit ? part.type->unit : NULL;
    if (part.type->alignment > type->alignment)
        type->alignment = part.type->alignment;
    if (part.type->depth >= type->depth)
        type->depth = part.type->depth + 1;

    if (type->part_count && continues(&parts[type->part_count - 1], part)) {
        parts[type->part_count - 1].count += part.count;
    } else {
        parts[type->part_count++] = part;
        dp_type_retain(part.type);
    }
}

static struct builder start(struct dp_heap *heap, const struct dp_part *parts, size_t count, size_t rounds,
                            ptrdiff_t stride)
{
    struct derived *made = dp_alloc(heap, sizeof *made + count * sizeof *parts);
    made->users = 1;
    made->type = (struct dp_type){
        .is_derived = true, .alignment = 1, .rounds = rounds, .stride = stride, .parts = made->parts};

    struct builder builder = {.made = made};
    for (size_t i = 0; i < count; i++) {
        const struct dp_type *type = parts[i].type;
        if (rounds == 0 || parts[i].count == 0)
            continue;
        if (type->size || type->has_lower_mark || type->has_upper_mark)
            add_bounds(&builder, parts[i]);
        if (type->size)
            add_data(&builder, parts[i]);
    }
    return builder;
}

static bool is_run(const struct dp_type *type)
{
    for (size_t i = 0; i < type->part_count; i++) {
        const struct dp_part *part = &type->parts[i];
        const ptrdiff_t first_byte = part->displacement + part->type->true_lower_bound;
        if (!dp_buffer_is_run(dp_items(NULL, part->count, part->type)) ||
            first_byte != type->true_lower_bound + (ptrdiff_t)part->packed_offset)
            return false;
    }
    return type->size == 0 || type->rounds == 1 || type->stride == (ptrdiff_t)(type->size / type->rounds);
}

/* Unless it is marked, the extent is rounded up to a multiple of `alignment`. */
static void set_bounds(struct builder *builder, ptrdiff_t alignment)
{
    struct dp_type *type = &builder->made->type;
    if (!builder->data.exists)
        builder->bounds = (struct range){0}; /* as in MPICH, a lone mark does not set the other bound */
    type->has_lower_mark = builder->lower_marks.exists;
    type->has_upper_mark = builder->upper_marks.exists;
    type->lower_bound = type->has_lower_mark ? builder->lower_marks.low : builder->bounds.low;
    const ptrdiff_t upper_bound = type->has_upper_mark ? builder->upper_marks.high : builder->bounds.high;
    type->extent = subtract(builder, upper_bound, type->lower_bound);

    if (!type->has_upper_mark && type->extent % alignment > 0) {
        const ptrdiff_t padded = add(builder, upper_bound, alignment - type->extent % alignment);
        type->extent = subtract(builder, padded, type->lower_bound);
    }
    type->true_lower_bound = builder->data.low;
    type->true_extent = subtract(builder, builder->data.high, builder->data.low);
}

static const struct dp_type *finish(struct builder *builder, size_t alignment)
{
    struct dp_type *type = &builder->made->type;
    set_bounds(builder, (ptrdiff_t)alignment);
    type->size = (size_t)multiply(builder, type->rounds, builder->round_size);
    (void)add(builder, type->true_lower_bound, (ptrdiff_t)type->size); /* where is_run looks for the end */
    if (builder->has_overflowed) {
        dp_type_release(type);
        return NULL;
    }
    type->is_run = is_run(type);
    type->is_dense = type->is_run && (type->size == 0 || type->extent == (ptrdiff_t)type->size);
    return type;
}

const struct dp_type *dp_type_strided(struct dp_heap *heap, struct dp_part part, size_t rounds,
                                      ptrdiff_t stride)
{
    struct builder builder = start(heap, &part, 1, rounds, stride);
    return finish(&builder, 1);
}

const struct dp_type *dp_type_listed(struct dp_heap *heap, const struct dp_part *parts, size_t count)
{
    struct builder builder = start(heap, parts, count, 1, 0);
    return finish(&builder, 1);
}

const struct dp_type *dp_type_struct(struct dp_heap *heap, const struct dp_part *parts, size_t count)
{
    struct builder builder = start(heap, parts, count, 1, 0);
    return finish(&builder, builder.made->type.alignment);
}

const struct dp_type *dp_type_resized(struct dp_heap *heap, struct dp_part part, ptrdiff_t lower_bound,
                                      ptrdiff_t extent)
{
    struct builder builder = start(heap, &part, 1, 1, 0);
    const ptrdiff_t upper_bound = add(&builder, lower_bound, extent);
    builder.lower_marks = (struct range){true, lower_bound, lower_bound};
    builder.upper_marks = (struct range){true, upper_bound, upper_bound};
    return finish(&builder, 1);
}

/* The two ways to say how much data there is. */
enum measure { BYTES, SCALARS };

static size_t per_item(const struct dp_type *type, enum measure measure)
{
    return measure == BYTES ? type->size : type->scalars;
}

/* Restates the first `amount` of a run of items in the other measure. */
static bool convert(const struct dp_type *type, size_t amount, enum measure from, enum measure to,
                    size_t *result)
{
    if (amount && (!type->size || amount / per_item(type, from) > PTRDIFF_MAX / per_item(type, to)))
        return false;
    size_t total = 0;
    while (amount) {
        total += amount / per_item(type, from) * per_item(type, to);
        amount %= per_item(type, from);
        if (!type->parts)
            break;

        const size_t round = per_item(type, from) / type->rounds;
        total += amount / round * (per_item(type, to) / type->rounds);
        amount %= round;

        const struct dp_part *part = type->parts;
        for (; amount >= part->count * per_item(part->type, from); part++) {
            amount -= part->count * per_item(part->type, from);
            total += part->count * per_item(part->type, to);
        }
        type = part->type;
    }
    *result = total;
    return amount == 0 && total <= PTRDIFF_MAX;
}

bool dp_type_count_scalars(const struct dp_type *type, size_t size, size_t *scalars)
{
    return convert(type, size, BYTES, SCALARS, scalars);
}

bool dp_type_measure_scalars(const struct dp_type *type, size_t scalars, size_t *size)
{
    return convert(type, scalars, SCALARS, BYTES, size);
}
