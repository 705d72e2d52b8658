/* Communicators. */
#include "api/mpi/comm_of.h"
#include "api/mpi/core.h"

_Static_assert(DP_COMM_NAME_SIZE == MPI_MAX_OBJECT_NAME, "a communicator's name is its team's");

struct dp_comm *dp_mpi_communicator(MPI_Comm comm)
{
    const struct dp_mpi *mpi = dp_self ? dp_self->mpi : NULL;
    const struct dp_mpi_comm *found =
        mpi && mpi->stage == DP_MPI_RUNNING ? dp_mpi_find_comm(mpi, comm) : NULL;
    return found ? found->communicator : NULL;
}

static struct dp_mpi_comm *new_comm(struct dp_comm *communicator, MPI_Errhandler errhandler)
{
    struct dp_mpi_comm *comm = DP_NEW(&communicator->process->heap, struct dp_mpi_comm);
    comm->communicator = communicator;
    comm->errhandler = errhandler;
    comm->users = 1;
    dp_mpi_errhandler_retain(communicator->process->mpi, errhandler);
    return comm;
}

struct dp_mpi_comm *dp_mpi_comm_predefined(struct dp_comm *communicator, MPI_Comm handle, const char *name)
{
    struct dp_mpi_comm *comm = new_comm(communicator, MPI_ERRORS_ARE_FATAL);
    comm->handle = handle;
    dp_mpi_copy_string(communicator->name, sizeof communicator->name, name);
    return comm;
}

struct dp_mpi_comm *dp_mpi_comm_derive(struct dp_mpi_call *call, struct dp_comm *communicator,
                                       MPI_Comm *handle)
{
    *handle = MPI_COMM_NULL;
    if (!communicator)
        return NULL;
    struct dp_mpi_comm *comm = new_comm(communicator, call->comm->errhandler);
    *handle = comm->handle = (MPI_Comm)dp_mpi_handle_new(call->mpi, DP_MPI_COMM, comm);
    return comm;
}

void dp_mpi_comm_destroy(struct dp_mpi_comm *comm)
{
    dp_mpi_errhandler_release(comm->communicator->process->mpi, comm->errhandler);
    dp_comm_release(comm->communicator);
    dp_free(comm->grid);
    dp_free(comm);
}

/* Ends the program's use of a communicator. */
static void give_up(struct dp_mpi *mpi, struct dp_mpi_comm *comm, MPI_Comm *handle)
{
    dp_mpi_handle_free(mpi, (uintptr_t)comm->handle);
    dp_mpi_comm_release(comm);
    *handle = MPI_COMM_NULL;
}

int PMPI_Comm_size(MPI_Comm comm, int *size)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_size);
    if (dp_mpi_comm(&call, comm) && dp_mpi_pointer(&call, size, "size"))
        *size = call.comm->communicator->size;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Comm_size);

int PMPI_Comm_rank(MPI_Comm comm, int *rank)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_rank);
    if (dp_mpi_comm(&call, comm) && dp_mpi_pointer(&call, rank, "rank"))
        *rank = call.comm->communicator->rank;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Comm_rank);

int PMPI_Comm_group(MPI_Comm comm, MPI_Group *group)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_group);
    if (dp_mpi_comm(&call, comm) && dp_mpi_pointer(&call, group, "group")) {
        dp_group_retain(call.comm->communicator->group);
        *group = dp_mpi_group_handle(call.mpi, call.comm->communicator->group);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Comm_group);

int PMPI_Comm_compare(MPI_Comm comm1, MPI_Comm comm2, int *result)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_compare);
    if (dp_mpi_comm(&call, comm2) && dp_mpi_comm(&call, comm1) && dp_mpi_pointer(&call, result, "result")) {
        const struct dp_comm *other = dp_mpi_find_comm(call.mpi, comm2)->communicator;
        const int likeness =
            dp_mpi_group_likeness(&call.self->heap, call.comm->communicator->group, other->group);
        *result = likeness == MPI_IDENT && comm1 != comm2 ? MPI_CONGRUENT : likeness;
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Comm_compare);

int PMPI_Comm_test_inter(MPI_Comm comm, int *flag)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_test_inter);
    if (dp_mpi_comm(&call, comm) && dp_mpi_pointer(&call, flag, "flag"))
        *flag = false;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Comm_test_inter);

int PMPI_Comm_get_parent(MPI_Comm *parent)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_get_parent);
    if (dp_mpi_pointer(&call, parent, "parent"))
        *parent = MPI_COMM_NULL;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Comm_get_parent);

/* Makes `communicator` a copy of call->comm. If an attribute refuses to be copied, it ends `agreement`, which
 * may be null, and undoes the rest. */
static bool copy_comm(struct dp_mpi_call *call, struct dp_comm *communicator, MPI_Info info,
                      struct dp_coll_schedule *agreement, MPI_Comm *handle)
{
    struct dp_mpi_comm *original = call->comm, *copy = dp_mpi_comm_derive(call, communicator, handle);
    copy->grid = dp_mpi_grid_copy(&call->self->heap, original->grid);
    dp_mpi_comm_take_hints(call, copy, info);
    if (dp_mpi_attributes_copy(call, DP_MPI_COMM, original->handle, &original->attributes, &copy->attributes))
        return true;

    if (agreement)
        dp_coll_free(agreement);
    dp_mpi_attributes_clear(call, DP_MPI_COMM, copy->handle, &copy->attributes);
    give_up(call->mpi, copy, handle);
    return false;
}

static int duplicate(struct dp_mpi_call call, MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm)
{
    if (dp_mpi_comm(&call, comm) && dp_mpi_info(&call, info) && dp_mpi_pointer(&call, newcomm, "newcomm"))
        copy_comm(&call, dp_comm_duplicate(call.comm->communicator), info, NULL, newcomm);
    return dp_mpi_return(&call);
}

static int start_duplicate(struct dp_mpi_call call, MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm,
                           MPI_Request *request)
{
    if (dp_mpi_comm(&call, comm) && dp_mpi_info(&call, info) && dp_mpi_pointer(&call, newcomm, "newcomm") &&
        dp_mpi_pointer(&call, request, "request")) {
        struct dp_coll_schedule *agreement;
        struct dp_comm *communicator = dp_comm_duplicate_start(call.comm->communicator, &agreement);
        *request = copy_comm(&call, communicator, info, agreement, newcomm)
                       ? dp_mpi_collective_request(&call, agreement)
                       : MPI_REQUEST_NULL;
    }
    return dp_mpi_return(&call);
}

int PMPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    return duplicate(DP_MPI_CALL(Comm_dup), comm, MPI_INFO_NULL, newcomm);
}
DP_MPI_ALIAS(Comm_dup);

int PMPI_Comm_dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm)
{
    return duplicate(DP_MPI_CALL(Comm_dup_with_info), comm, info, newcomm);
}
DP_MPI_ALIAS(Comm_dup_with_info);

int PMPI_Comm_idup(MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request)
{
    return start_duplicate(DP_MPI_CALL(Comm_idup), comm, MPI_INFO_NULL, newcomm, request);
}
DP_MPI_ALIAS(Comm_idup);

int PMPI_Comm_idup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm, MPI_Request *request)
{
    return start_duplicate(DP_MPI_CALL(Comm_idup_with_info), comm, info, newcomm, request);
}
DP_MPI_ALIAS(Comm_idup_with_info);

static void create(struct dp_mpi_call *call, MPI_Group handle, MPI_Comm *newcomm)
{
    struct dp_group *group;
    if (!dp_mpi_group(call, handle, &group) || !dp_mpi_pointer(call, newcomm, "newcomm"))
        return;
    if (dp_group_contains(&call->self->heap, call->comm->communicator->group, group))
        dp_mpi_comm_derive(call, dp_comm_create(call->comm->communicator, group), newcomm);
    else
        dp_mpi_fail(call, MPI_ERR_GROUP, "the group has members that the communicator lacks");
}

int PMPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_create);
    if (dp_mpi_comm(&call, comm))
        create(&call, group, newcomm);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Comm_create);

/* The tag tells apart the calls of concurrent threads, and there are none. */
int PMPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_create_group);
    if (dp_mpi_comm(&call, comm) && (tag >= 0 || dp_mpi_fail(&call, MPI_ERR_TAG, "the tag is %d", tag)))
        create(&call, group, newcomm);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Comm_create_group);

int PMPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_split);
    if (dp_mpi_comm(&call, comm) && dp_mpi_pointer(&call, newcomm, "newcomm") &&
        (color >= 0 || color == MPI_UNDEFINED ||
         dp_mpi_fail(&call, MPI_ERR_ARG, "the color is %d, neither MPI_UNDEFINED nor at least 0", color)))
        dp_mpi_comm_derive(&call, dp_comm_split(call.comm->communicator, color, key), newcomm);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Comm_split);

/* The node is the only resource that ranks are known to share. */
static bool colour_for(struct dp_mpi_call *call, int split_type, MPI_Info info, int *colour)
{
    *colour = MPI_UNDEFINED;
    switch (split_type) {
    case MPI_COMM_TYPE_SHARED:
        *colour = call->self->node;
        return true;
    case MPI_COMM_TYPE_HW_GUIDED:
    case MPI_COMM_TYPE_RESOURCE_GUIDED:
        if (strcmp(dp_mpi_hint(call, info, "mpi_hw_resource_type"), "mpi_shared_memory") == 0)
            *colour = call->self->node;
        return true;
    case MPI_COMM_TYPE_HW_UNGUIDED:
    case MPI_UNDEFINED:
        return true;
    default:
        return dp_mpi_fail(call, MPI_ERR_ARG, "%d is not a type of split", split_type);
    }
}

int PMPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_split_type);
    int colour;
    if (dp_mpi_comm(&call, comm) && dp_mpi_info(&call, info) && dp_mpi_pointer(&call, newcomm, "newcomm") &&
        colour_for(&call, split_type, info, &colour)) {
        struct dp_mpi_comm *part =
            dp_mpi_comm_derive(&call, dp_comm_split(call.comm->communicator, colour, key), newcomm);
        if (part)
            dp_mpi_comm_take_hints(&call, part, info);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Comm_split_type);

static bool may_be_freed(struct dp_mpi_call *call)
{
    if (call->comm == call->mpi->world || call->comm == call->mpi->alone)
        return dp_mpi_fail(call, MPI_ERR_COMM, "a predefined communicator cannot be freed");
    return dp_comm_is_ready(call->comm->communicator) ||
           dp_mpi_fail(call, MPI_ERR_COMM, "the MPI_Comm_idup that makes the communicator has not completed");
}

int PMPI_Comm_free(MPI_Comm *comm)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_free);
    if (dp_mpi_pointer(&call, comm, "comm") && dp_mpi_comm(&call, *comm) && may_be_freed(&call) &&
        dp_mpi_attributes_clear(&call, DP_MPI_COMM, *comm, &call.comm->attributes))
        give_up(call.mpi, call.comm, comm);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Comm_free);

int PMPI_Comm_set_name(MPI_Comm comm, const char *comm_name)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_set_name);
    if (dp_mpi_comm(&call, comm) && dp_mpi_pointer(&call, comm_name, "comm_name"))
        dp_mpi_store_name(call.comm->communicator->name, DP_COMM_NAME_SIZE, comm_name);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Comm_set_name);

int PMPI_Comm_get_name(MPI_Comm comm, char *comm_name, int *resultlen)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_get_name);
    if (comm != MPI_COMM_NULL && !dp_mpi_comm(&call, comm))
        return dp_mpi_return(&call);
    return dp_mpi_answer_string(&call, comm_name, MPI_MAX_OBJECT_NAME, resultlen,
                                call.comm ? call.comm->communicator->name : "MPI_COMM_NULL");
}
DP_MPI_ALIAS(Comm_get_name);
