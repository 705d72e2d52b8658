/* The constructors of derived datatypes, but for those of arrays. */
#include "api/mpi/datatypes.h"

static bool is_count(struct dp_mpi_call *call, int count)
{
    return dp_mpi_not_negative(call, count, MPI_ERR_COUNT, "the count");
}

static bool is_length(struct dp_mpi_call *call, int length)
{
    return dp_mpi_not_negative(call, length, MPI_ERR_ARG, "a block length");
}

static bool to_bytes(struct dp_mpi_call *call, int items, const struct dp_type *type, ptrdiff_t *bytes)
{
    return !__builtin_mul_overflow(items, type->extent, bytes) ||
           dp_mpi_fail(call, MPI_ERR_ARG, "a distance of %d extents exceeds the address space", items);
}

int PMPI_Type_contiguous(int count, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_contiguous);
    const struct dp_part all = {.count = (size_t)count, .type = dp_mpi_layout(&call, oldtype)};
    const struct dp_mpi_contents contents = {
        MPI_COMBINER_CONTIGUOUS, {{&count, 1}}, .types = &oldtype, .type_count = 1};
    if (all.type && is_count(&call, count))
        dp_mpi_derive(&call, dp_type_listed(&call.self->heap, &all, 1), &contents, newtype);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_contiguous);

int PMPI_Type_vector(int count, int blocklength, int stride, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_vector);
    const struct dp_part block = {.count = (size_t)blocklength, .type = dp_mpi_layout(&call, oldtype)};
    const struct dp_mpi_contents contents = {MPI_COMBINER_VECTOR,
                                             {{&count, 1}, {&blocklength, 1}, {&stride, 1}},
                                             .types = &oldtype,
                                             .type_count = 1};
    ptrdiff_t bytes;
    if (block.type && is_count(&call, count) && is_length(&call, blocklength) &&
        to_bytes(&call, stride, block.type, &bytes))
        dp_mpi_derive(&call, dp_type_strided(&call.self->heap, block, (size_t)count, bytes), &contents,
                      newtype);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_vector);

static int make_hvector(struct dp_mpi_call call, int count, int blocklength, MPI_Aint stride,
                        MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    const struct dp_part block = {.count = (size_t)blocklength, .type = dp_mpi_layout(&call, oldtype)};
    const struct dp_mpi_contents contents = {MPI_COMBINER_HVECTOR, {{&count, 1}, {&blocklength, 1}},
                                             .addresses = &stride, .address_count = 1,
                                             .types = &oldtype,    .type_count = 1};
    if (block.type && is_count(&call, count) && is_length(&call, blocklength))
        dp_mpi_derive(&call, dp_type_strided(&call.self->heap, block, (size_t)count, stride), &contents,
                      newtype);
    return dp_mpi_return(&call);
}

int PMPI_Type_create_hvector(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
                             MPI_Datatype *newtype)
{
    return make_hvector(DP_MPI_CALL(Type_create_hvector), count, blocklength, stride, oldtype, newtype);
}
DP_MPI_ALIAS(Type_create_hvector);

int PMPI_Type_hvector(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
                      MPI_Datatype *newtype)
{
    return make_hvector(DP_MPI_CALL(Type_hvector), count, blocklength, stride, oldtype, newtype);
}
DP_MPI_ALIAS(Type_hvector);

int PMPI_Type_create_resized(MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent, MPI_Datatype *newtype)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_create_resized);
    const struct dp_part whole = {.count = 1, .type = dp_mpi_layout(&call, oldtype)};
    const MPI_Aint bounds[] = {lb, extent};
    const struct dp_mpi_contents contents = {MPI_COMBINER_RESIZED, .addresses = bounds, .address_count = 2,
                                             .types = &oldtype, .type_count = 1};
    if (whole.type)
        dp_mpi_derive(&call, dp_type_resized(&call.self->heap, whole, lb, extent), &contents, newtype);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_create_resized);

/* The arguments of any constructor that lists its blocks. */
struct blocks {
    int combiner, count;
    const int *lengths; /* of each block; or, if `share_length`, of all */
    bool share_length;
    const int *indexes;        /* where each block starts, in extents ... */
    const MPI_Aint *addresses; /* ... or else in bytes */
    const MPI_Datatype *types; /* of all blocks; or, in a struct, of each */
};

static bool check_blocks(struct dp_mpi_call *call, const struct blocks *blocks)
{
    if (!is_count(call, blocks->count) || (blocks->share_length && !is_length(call, *blocks->lengths)) ||
        (blocks->combiner != MPI_COMBINER_STRUCT && !dp_mpi_recipe(call, *blocks->types)))
        return false;
    return blocks->count == 0 ||
           (dp_mpi_pointer(call, blocks->lengths, "the array of block lengths") &&
            (blocks->indexes || dp_mpi_pointer(call, blocks->addresses, "the array of displacements")) &&
            dp_mpi_pointer(call, blocks->types, "the array of types"));
}

static bool read_blocks(struct dp_mpi_call *call, const struct blocks *blocks, struct dp_part *parts)
{
    for (int i = 0; i < blocks->count; i++) {
        const int length = blocks->lengths[blocks->share_length ? 0 : i];
        parts[i].count = (size_t)length;
        parts[i].type = dp_mpi_layout(call, blocks->types[blocks->combiner == MPI_COMBINER_STRUCT ? i : 0]);
        if (!parts[i].type || !is_length(call, length))
            return false;
        if (blocks->addresses)
            parts[i].displacement = blocks->addresses[i];
        else if (!to_bytes(call, blocks->indexes[i], parts[i].type, &parts[i].displacement))
            return false;
    }
    return true;
}

static int make_blocks(struct dp_mpi_call call, struct blocks blocks, MPI_Datatype *newtype)
{
    if (!check_blocks(&call, &blocks))
        return dp_mpi_return(&call);

    const int count = blocks.count;
    const bool is_struct = blocks.combiner == MPI_COMBINER_STRUCT;
    const struct dp_mpi_contents contents = {
        .combiner = blocks.combiner,
        .integers = {{&count, 1},
                     {blocks.lengths, blocks.share_length ? 1 : count},
                     {blocks.indexes, blocks.indexes ? count : 0}},
        .addresses = blocks.addresses,
        .address_count = blocks.addresses ? count : 0,
        .types = blocks.types,
        .type_count = is_struct ? count : 1,
    };
    struct dp_heap *heap = &call.self->heap;
    struct dp_part *parts = DP_NEW_ARRAY(heap, struct dp_part, count);
    if (read_blocks(&call, &blocks, parts))
        dp_mpi_derive(&call, (is_struct ? dp_type_struct : dp_type_listed)(heap, parts, (size_t)count),
                      &contents, newtype);
    dp_free(parts);
    return dp_mpi_return(&call);
}

int PMPI_Type_indexed(int count, const int blocklengths[], const int displacements[], MPI_Datatype oldtype,
                      MPI_Datatype *newtype)
{
    const struct blocks blocks = {MPI_COMBINER_INDEXED, count, blocklengths, .indexes = displacements,
                                  .types = &oldtype};
    return make_blocks(DP_MPI_CALL(Type_indexed), blocks, newtype);
}
DP_MPI_ALIAS(Type_indexed);

int PMPI_Type_create_hindexed(int count, const int blocklengths[], const MPI_Aint displacements[],
                              MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    const struct blocks blocks = {MPI_COMBINER_HINDEXED, count, blocklengths, .addresses = displacements,
                                  .types = &oldtype};
    return make_blocks(DP_MPI_CALL(Type_create_hindexed), blocks, newtype);
}
DP_MPI_ALIAS(Type_create_hindexed);

int PMPI_Type_hindexed(int count, const int blocklengths[], const MPI_Aint displacements[],
                       MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    const struct blocks blocks = {MPI_COMBINER_HINDEXED, count, blocklengths, .addresses = displacements,
                                  .types = &oldtype};
    return make_blocks(DP_MPI_CALL(Type_hindexed), blocks, newtype);
}
DP_MPI_ALIAS(Type_hindexed);

int PMPI_Type_create_indexed_block(int count, int blocklength, const int displacements[],
                                   MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    const struct blocks blocks = {
        MPI_COMBINER_INDEXED_BLOCK, count, &blocklength, .share_length = true, .indexes = displacements,
        .types = &oldtype};
    return make_blocks(DP_MPI_CALL(Type_create_indexed_block), blocks, newtype);
}
DP_MPI_ALIAS(Type_create_indexed_block);

int PMPI_Type_create_hindexed_block(int count, int blocklength, const MPI_Aint displacements[],
                                    MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    const struct blocks blocks = {MPI_COMBINER_HINDEXED_BLOCK,
                                  count,
                                  &blocklength,
                                  .share_length = true,
                                  .addresses = displacements,
                                  .types = &oldtype};
    return make_blocks(DP_MPI_CALL(Type_create_hindexed_block), blocks, newtype);
}
DP_MPI_ALIAS(Type_create_hindexed_block);

int PMPI_Type_create_struct(int count, const int blocklengths[], const MPI_Aint displacements[],
                            const MPI_Datatype types[], MPI_Datatype *newtype)
{
    const struct blocks blocks = {MPI_COMBINER_STRUCT, count, blocklengths, .addresses = displacements,
                                  .types = types};
    return make_blocks(DP_MPI_CALL(Type_create_struct), blocks, newtype);
}
DP_MPI_ALIAS(Type_create_struct);

int PMPI_Type_struct(int count, const int blocklengths[], const MPI_Aint displacements[],
                     const MPI_Datatype types[], MPI_Datatype *newtype)
{
    const struct blocks blocks = {MPI_COMBINER_STRUCT, count, blocklengths, .addresses = displacements,
                                  .types = types};
    return make_blocks(DP_MPI_CALL(Type_struct), blocks, newtype);
}
DP_MPI_ALIAS(Type_struct);
