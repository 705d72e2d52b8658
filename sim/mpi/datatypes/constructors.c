/* The constructors of derived datatypes, but for those of arrays. */
#include "mpi/datatypes/datatypes.h"

static bool to_bytes(struct dp_mpi_call *call, int64_t items, const struct dp_type *type, ptrdiff_t *bytes)
{
    return !__builtin_mul_overflow(items, type->extent, bytes) ||
           dp_mpi_fail(call, DP_MPI_ERR_ARG, "a distance of %" PRId64 " extents exceeds the address space",
                       items);
}

void dp_mpi_type_contiguous(struct dp_mpi_call *call, int64_t count, const struct dp_mpi_recipe *old,
                            struct dp_mpi_datatype **made)
{
    const struct dp_part all = {.count = (size_t)count, .type = old->layout};
    const struct dp_mpi_contents contents = {
        DP_MPI_COMBINER_CONTIGUOUS, {DP_MPI_ONE(count)}, .types = &old, .type_count = 1};
    *made = dp_mpi_derive(call, dp_type_listed(&call->self->heap, &all, 1), &contents);
}

void dp_mpi_type_vector(struct dp_mpi_call *call, int64_t count, int64_t length, int64_t stride,
                        const struct dp_mpi_recipe *old, struct dp_mpi_datatype **made)
{
    const struct dp_part block = {.count = (size_t)length, .type = old->layout};
    const struct dp_mpi_contents contents = {DP_MPI_COMBINER_VECTOR,
                                             {DP_MPI_ONE(count), DP_MPI_ONE(length), DP_MPI_ONE(stride)},
                                             .types = &old,
                                             .type_count = 1};
    ptrdiff_t bytes;
    if (to_bytes(call, stride, block.type, &bytes))
        *made =
            dp_mpi_derive(call, dp_type_strided(&call->self->heap, block, (size_t)count, bytes), &contents);
}

void dp_mpi_type_create_hvector(struct dp_mpi_call *call, int64_t count, int64_t length, int64_t stride,
                                const struct dp_mpi_recipe *old, struct dp_mpi_datatype **made)
{
    const struct dp_part block = {.count = (size_t)length, .type = old->layout};
    const struct dp_mpi_contents contents = {DP_MPI_COMBINER_HVECTOR,
                                             {DP_MPI_ONE(count), DP_MPI_ONE(length)},
                                             DP_MPI_ONE(stride),
                                             .types = &old,
                                             .type_count = 1};
    *made = dp_mpi_derive(call, dp_type_strided(&call->self->heap, block, (size_t)count, stride), &contents);
}

void dp_mpi_type_create_resized(struct dp_mpi_call *call, const struct dp_mpi_recipe *old,
                                int64_t lower_bound, int64_t extent, struct dp_mpi_datatype **made)
{
    const struct dp_part whole = {.count = 1, .type = old->layout};
    const int64_t bounds[] = {lower_bound, extent};
    const struct dp_mpi_contents contents = {DP_MPI_COMBINER_RESIZED, .addresses = {DP_MPI_COUNTS(bounds), 2},
                                             .types = &old, .type_count = 1};
    *made = dp_mpi_derive(call, dp_type_resized(&call->self->heap, whole, lower_bound, extent), &contents);
}

/* The arguments of any constructor that lists its blocks. */
struct blocks {
    int combiner;
    int64_t count;
    struct dp_mpi_counts lengths; /* of each block; or, if `share_length`, of all */
    struct dp_mpi_counts displacements;
    const struct dp_mpi_recipe *const *types; /* of all blocks; or, in a struct, of each */
    bool share_length;
};

static bool is_in_extents(int combiner)
{
    return combiner == DP_MPI_COMBINER_INDEXED || combiner == DP_MPI_COMBINER_INDEXED_BLOCK;
}

static bool read_blocks(struct dp_mpi_call *call, const struct blocks *blocks, struct dp_part *parts)
{
    for (int64_t i = 0; i < blocks->count; i++) {
        const int64_t length = dp_mpi_count_at(blocks->lengths, blocks->share_length ? 0 : i);
        struct dp_part *part = &parts[i];
        part->count = (size_t)length;
        part->type = blocks->types[blocks->combiner == DP_MPI_COMBINER_STRUCT ? i : 0]->layout;
        part->displacement = dp_mpi_count_at(blocks->displacements, i);
        if (!dp_mpi_not_negative(call, length, DP_MPI_ERR_ARG, "a block length") ||
            (is_in_extents(blocks->combiner) &&
             !to_bytes(call, part->displacement, part->type, &part->displacement)))
            return false;
    }
    return true;
}

static void make_blocks(struct dp_mpi_call *call, struct blocks blocks, struct dp_mpi_datatype **made)
{
    const int64_t count = blocks.count, indexes = is_in_extents(blocks.combiner) ? count : 0;
    const bool is_struct = blocks.combiner == DP_MPI_COMBINER_STRUCT;
    const struct dp_mpi_contents contents = {
        .combiner = blocks.combiner,
        .integers = {DP_MPI_ONE(count),
                     {blocks.lengths, blocks.share_length ? 1 : count},
                     {blocks.displacements, indexes}},
        .addresses = {blocks.displacements, count - indexes},
        .types = blocks.types,
        .type_count = is_struct ? count : 1,
    };
    struct dp_heap *heap = &call->self->heap;
    struct dp_part *parts = DP_NEW_ARRAY(heap, struct dp_part, count);
    if (read_blocks(call, &blocks, parts))
        *made = dp_mpi_derive(call, (is_struct ? dp_type_struct : dp_type_listed)(heap, parts, (size_t)count),
                              &contents);
    dp_free(parts);
}

void dp_mpi_type_indexed(struct dp_mpi_call *call, int combiner, int64_t count, struct dp_mpi_counts lengths,
                         struct dp_mpi_counts displacements, const struct dp_mpi_recipe *old,
                         struct dp_mpi_datatype **made)
{
    make_blocks(call, (struct blocks){combiner, count, lengths, displacements, .types = &old}, made);
}

void dp_mpi_type_indexed_block(struct dp_mpi_call *call, int combiner, int64_t count, int64_t length,
                               struct dp_mpi_counts displacements, const struct dp_mpi_recipe *old,
                               struct dp_mpi_datatype **made)
{
    const struct blocks blocks = {combiner,      count, DP_MPI_COUNTS(&length),
                                  displacements, &old,  .share_length = true};
    make_blocks(call, blocks, made);
}

void dp_mpi_type_create_struct(struct dp_mpi_call *call, int64_t count, struct dp_mpi_counts lengths,
                               struct dp_mpi_counts displacements, const struct dp_mpi_recipe *const types[],
                               struct dp_mpi_datatype **made)
{
    make_blocks(call, (struct blocks){DP_MPI_COMBINER_STRUCT, count, lengths, displacements, .types = types},
                made);
}
