/* Reduction operators, predefined and the user's. */
#include "api/mpi/datatypes.h"

struct named_operator {
    MPI_Op handle;
    const char *name;
    const struct dp_operator *op; /* null for those that only one-sided calls take */
    unsigned family;
};

#define NAMED(handle, op, family)   \
    {                               \
        handle, #handle, op, family \
    }

static const struct named_operator named_operators[] = {
    NAMED(MPI_SUM, &dp_operator_sum, DP_MPI_ARITHMETIC),
    NAMED(MPI_MAX, &dp_operator_max, DP_MPI_ORDER),
    NAMED(MPI_MIN, &dp_operator_min, DP_MPI_ORDER),
    NAMED(MPI_PROD, &dp_operator_product, DP_MPI_ARITHMETIC),
    NAMED(MPI_LAND, &dp_operator_and, DP_MPI_LOGICAL),
    NAMED(MPI_LOR, &dp_operator_or, DP_MPI_LOGICAL),
    NAMED(MPI_LXOR, &dp_operator_xor, DP_MPI_LOGICAL),
    NAMED(MPI_BAND, &dp_operator_bit_and, DP_MPI_BITWISE),
    NAMED(MPI_BOR, &dp_operator_bit_or, DP_MPI_BITWISE),
    NAMED(MPI_BXOR, &dp_operator_bit_xor, DP_MPI_BITWISE),
    NAMED(MPI_MINLOC, &dp_operator_min_location, DP_MPI_LOCATION),
    NAMED(MPI_MAXLOC, &dp_operator_max_location, DP_MPI_LOCATION),
    NAMED(MPI_REPLACE, NULL, 0),
    NAMED(MPI_NO_OP, NULL, 0),
};

static const struct named_operator *find_named(MPI_Op handle)
{
    for (size_t i = 0; i < DP_COUNT_OF(named_operators); i++)
        if (named_operators[i].handle == handle)
            return &named_operators[i];
    return NULL;
}

static struct dp_operator *users_operator(struct dp_mpi_call *call, MPI_Op handle)
{
    struct dp_operator *op = dp_mpi_handle_object(call->mpi, DP_MPI_OP, (uintptr_t)handle);
    if (!op)
        dp_mpi_fail(call, MPI_ERR_OP, "the operator is %s",
                    handle == MPI_OP_NULL ? "MPI_OP_NULL"
                    : find_named(handle)  ? "predefined"
                                          : "invalid or was freed");
    return op;
}

static void call_users_function(const struct dp_operator *op, const void *in, void *inout, size_t count,
                                const struct dp_type *type)
{
    dp_note_callback(dp_self, true);
    for (size_t done = 0; done < count; done += INT_MAX) {
        int length = count - done < INT_MAX ? (int)(count - done) : INT_MAX;
        MPI_Datatype handle = op->argument;
        ((MPI_User_function *)op->function)(
            dp_buffer_slice(dp_items(in, count, type), (ptrdiff_t)done, 0).base,
            dp_buffer_slice(dp_items(inout, count, type), (ptrdiff_t)done, 0).base, &length, &handle);
    }
    dp_note_callback(dp_self, false);
}

bool dp_mpi_operator(struct dp_mpi_call *call, MPI_Op handle, MPI_Datatype type, struct dp_operator *op)
{
    const struct named_operator *named = find_named(handle);
    if (!named) {
        const struct dp_operator *users = users_operator(call, handle);
        struct dp_mpi_datatype *datatype = users ? dp_mpi_datatype(call, type) : NULL;
        if (!datatype)
            return false;
        datatype->is_lent = true;
        *op = *users;
        op->argument = type;
        return true;
    }

    const struct dp_mpi_recipe *recipe = dp_mpi_recipe(call, type);
    if (!recipe)
        return false;
    if (!(recipe->families & named->family) || !dp_operator_applies(named->op, recipe->layout))
        return dp_mpi_fail(call, MPI_ERR_OP, "%s does not reduce %s", named->name,
                           recipe->name ? recipe->name : "this derived datatype");
    *op = *named->op;
    return true;
}

int PMPI_Op_create(MPI_User_function *user_fn, int commute, MPI_Op *op)
{
    struct dp_mpi_call call = DP_MPI_CALL(Op_create);
    if (!user_fn) {
        dp_mpi_fail(&call, MPI_ERR_ARG, "user_fn is a null pointer");
    } else if (dp_mpi_pointer(&call, op, "op")) {
        struct dp_operator *made = DP_NEW(&call.self->heap, struct dp_operator);
        *made = (struct dp_operator){
            .apply = call_users_function, .commutes = commute, .function = (void (*)(void))user_fn};
        *op = (MPI_Op)dp_mpi_handle_new(call.mpi, DP_MPI_OP, made);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Op_create);

int PMPI_Op_free(MPI_Op *op)
{
    struct dp_mpi_call call = DP_MPI_CALL(Op_free);
    struct dp_operator *users = dp_mpi_pointer(&call, op, "op") ? users_operator(&call, *op) : NULL;
    if (users) {
        dp_mpi_handle_free(call.mpi, (uintptr_t)*op);
        dp_free(users);
        *op = MPI_OP_NULL;
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Op_free);

int PMPI_Op_commutative(MPI_Op op, int *commute)
{
    struct dp_mpi_call call = DP_MPI_CALL(Op_commutative);
    const struct named_operator *named = find_named(op);
    const struct dp_operator *found = named ? named->op : users_operator(&call, op);
    if ((named || found) && dp_mpi_pointer(&call, commute, "commute"))
        *commute = found && found->commutes;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Op_commutative);

int PMPI_Reduce_local(const void *inbuf, void *inoutbuf, int count, MPI_Datatype datatype, MPI_Op op)
{
    struct dp_mpi_call call = DP_MPI_CALL(Reduce_local);
    struct dp_buffer in, inout;
    struct dp_operator reduction;
    if (dp_mpi_buffer(&call, inbuf, count, datatype, &in) &&
        dp_mpi_buffer(&call, inoutbuf, count, datatype, &inout) &&
        dp_mpi_operator(&call, op, datatype, &reduction)) {
        if (inbuf == inoutbuf && dp_buffer_size(in))
            dp_mpi_fail(&call, MPI_ERR_BUFFER, "inbuf and inoutbuf are the same");
        else
            reduction.apply(&reduction, inbuf, inoutbuf, in.count, in.type);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Reduce_local);
