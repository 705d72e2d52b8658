/* What the kinds in kinds.table do to an argument. Each take_ function checks one and turns it into the
 * core's form, or else records a failure and gives null or false. None relies on how an ABI numbers things.
 */
#pragma once

#include "api/mpi/standard.h"
#include "mpi/collectives/collectives.h"
#include "mpi/environment/environment.h"
#include "mpi/info/info.h"
#include "mpi/point_to_point/completion.h"
#include "mpi/point_to_point/transfer.h"
#include "mpi/topologies/topologies.h"

#include <limits.h>

static inline int int_or_undefined(int64_t count)
{
    return count >= 0 && count <= INT_MAX ? (int)count : MPI_UNDEFINED;
}

/* Gives the object that a handle was found to name, and fails if that is null. */
#define FOUND(call, object, error_class, noun, handle, null)                       \
    ((object) ? (object)                                                           \
              : (dp_mpi_fail(call, error_class, "the " noun " is %s",              \
                             (handle) == (null) ? #null : "invalid or was freed"), \
                 NULL))

/* ---- From objects to handles ---- */

#define HANDLE_OF(kind, type, null, convert)                             \
    static inline type kind##_handle(const struct dp_mpi_##kind *object) \
    {                                                                    \
        return object ? convert(object->id) : null;                      \
    }

HANDLE_OF(comm, MPI_Comm, MPI_COMM_NULL, handle_for)
HANDLE_OF(datatype, MPI_Datatype, MPI_DATATYPE_NULL, handle_for)
HANDLE_OF(errhandler, MPI_Errhandler, MPI_ERRHANDLER_NULL, handle_for)
HANDLE_OF(group, MPI_Group, MPI_GROUP_NULL, handle_for)
HANDLE_OF(info, MPI_Info, MPI_INFO_NULL, handle_for)
HANDLE_OF(message, MPI_Message, MPI_MESSAGE_NULL, handle_for)
HANDLE_OF(op, MPI_Op, MPI_OP_NULL, handle_for)
HANDLE_OF(request, MPI_Request, MPI_REQUEST_NULL, plain_handle)

/* ---- Communicators, and the objects that bring one. Taking one sets call->comm. ---- */

/* Null unless the handle names a communicator. */
static DP_ALWAYS_INLINE struct dp_mpi_comm *find_comm(const struct dp_mpi *mpi, MPI_Comm handle)
{
    if (handle == MPI_COMM_WORLD)
        return mpi->world;
    return handle == MPI_COMM_SELF ? mpi->alone : dp_mpi_object(mpi, DP_MPI_COMM, ID_FROM(handle));
}

static DP_ALWAYS_INLINE struct dp_mpi_comm *take_comm(struct dp_mpi_call *call, MPI_Comm handle)
{
    call->comm = find_comm(call->mpi, handle);
    return FOUND(call, call->comm, DP_MPI_ERR_COMM, "communicator", handle, MPI_COMM_NULL);
}

/* A call's second, which leaves call->comm alone unless it is bad. */
static inline struct dp_mpi_comm *take_other_comm(struct dp_mpi_call *call, MPI_Comm handle)
{
    struct dp_mpi_comm *comm = find_comm(call->mpi, handle);
    return comm ? comm : take_comm(call, handle);
}

static inline struct dp_mpi_message *take_message(struct dp_mpi_call *call, MPI_Message handle)
{
    struct dp_mpi_message *message = handle == MPI_MESSAGE_NO_PROC
                                         ? dp_mpi_shared(&dp_mpi_message_no_proc)
                                         : dp_mpi_object(call->mpi, DP_MPI_MESSAGE, ID_FROM(handle));
    if (message)
        call->comm = message->comm ? message->comm : call->mpi->alone;
    else
        dp_mpi_fail(call, DP_MPI_ERR_REQUEST, "the message is %s",
                    handle == MPI_MESSAGE_NULL ? "MPI_MESSAGE_NULL" : "invalid or was received");
    return message;
}

static inline struct dp_mpi_request *take_request(struct dp_mpi_call *call, MPI_Request handle)
{
    struct dp_mpi_request *request = dp_mpi_object(call->mpi, DP_MPI_REQUEST, ID_FROM(handle));
    if (request)
        call->comm = request->comm;
    return FOUND(call, request, DP_MPI_ERR_REQUEST, "request", handle, MPI_REQUEST_NULL);
}

/* `comm` hears of the failure, if it is a communicator. */
static inline void refuse(struct dp_mpi_call *call, MPI_Comm comm, const char *feature)
{
    call->comm = find_comm(call->mpi, comm);
    dp_mpi_fail(call, DP_MPI_ERR_UNSUPPORTED_OPERATION, "Doppel does not support %s", feature);
}

/* ---- Requests to complete ---- */

static inline bool take_request_or_null(struct dp_mpi_call *call, MPI_Request handle,
                                        struct dp_mpi_request **request)
{
    *request = dp_mpi_object(call->mpi, DP_MPI_REQUEST, ID_FROM(handle));
    return *request || handle == MPI_REQUEST_NULL ||
           dp_mpi_fail(call, DP_MPI_ERR_REQUEST, "the request is invalid or was freed");
}

enum { FEW_REQUESTS = 128 };

/* `*requests` has room for a few. For more it is replaced by an array that the caller frees. */
static inline bool take_requests(struct dp_mpi_call *call, int count, const MPI_Request handles[],
                                 struct dp_mpi_request ***requests)
{
    if (count < 0)
        return dp_mpi_fail(call, DP_MPI_ERR_COUNT, "the count of requests is %d", count);
    if (!dp_mpi_array(call, count, handles, "the array of requests"))
        return false;
    if (count > FEW_REQUESTS)
        *requests = DP_NEW_ARRAY(&call->self->heap, struct dp_mpi_request *, count);
    for (int i = 0; i < count; i++)
        if (!take_request_or_null(call, handles[i], &(*requests)[i]))
            return false;
    return true;
}

static inline void give_requests(int count, struct dp_mpi_request *const requests[], MPI_Request handles[])
{
    for (int i = 0; i < count; i++)
        if (!requests[i])
            handles[i] = MPI_REQUEST_NULL;
}

/* ---- Datatypes and buffers ---- */

/* A user's operator may still ask about a type that the program has freed. */
static inline struct dp_mpi_datatype *take_derived(struct dp_mpi_call *call, MPI_Datatype handle,
                                                   bool may_be_freed)
{
    struct dp_mpi_datatype *datatype = dp_mpi_object(call->mpi, DP_MPI_DATATYPE, ID_FROM(handle));
    if (datatype && datatype->is_freed && !may_be_freed)
        datatype = NULL;
    return FOUND(call, datatype, DP_MPI_ERR_TYPE, "datatype", handle, MPI_DATATYPE_NULL);
}

static inline struct dp_mpi_datatype *take_datatype(struct dp_mpi_call *call, MPI_Datatype handle)
{
    const struct dp_mpi_recipe *named = named_type(handle);
    return named ? dp_mpi_datatype_for(call, named) : take_derived(call, handle, false);
}

static inline const struct dp_mpi_recipe *take_recipe(struct dp_mpi_call *call, MPI_Datatype handle)
{
    const struct dp_mpi_recipe *named = named_type(handle);
    const struct dp_mpi_datatype *derived = named ? NULL : take_derived(call, handle, true);
    return derived ? derived->recipe : named;
}

static inline const struct dp_mpi_recipe *take_committed(struct dp_mpi_call *call, MPI_Datatype handle)
{
    const struct dp_mpi_recipe *named = named_type(handle);
    const struct dp_mpi_datatype *derived = named ? NULL : take_derived(call, handle, false);
    if (derived && !derived->is_committed) {
        dp_mpi_fail(call, DP_MPI_ERR_TYPE, "the datatype is not committed");
        return NULL;
    }
    return derived ? derived->recipe : named;
}

/* Whatever the outcome, the caller frees `*recipes`. */
static inline bool take_recipes(struct dp_mpi_call *call, int64_t count, const MPI_Datatype handles[],
                                const struct dp_mpi_recipe ***recipes)
{
    *recipes = DP_NEW_ARRAY(&call->self->heap, const struct dp_mpi_recipe *, count);
    for (int64_t i = 0; i < count && !call->error; i++)
        (*recipes)[i] = take_recipe(call, handles[i]);
    return !call->error;
}

static inline void give_ingredients(struct dp_mpi_call *call, const struct dp_mpi_recipe *recipe,
                                    MPI_Datatype handles[])
{
    for (size_t i = 0; i < recipe->type_count; i++)
        handles[i] = datatype_handle(dp_mpi_datatype_for(call, recipe->types[i]));
}

/* The layout of a buffer that passes every check, or null. Apart, so that a plain buffer's path stays short.
 */
__attribute__((noinline, unused)) static const struct dp_type *
check_buffer(struct dp_mpi_call *call, const void *base, int64_t count, MPI_Datatype datatype)
{
    const struct dp_mpi_recipe *recipe = take_committed(call, datatype);
    struct dp_buffer buffer;
    return recipe && dp_mpi_buffer(call, base, count, recipe->layout, &buffer) ? recipe->layout : NULL;
}

static DP_ALWAYS_INLINE bool take_buffer(struct dp_mpi_call *call, const void *base, int64_t count,
                                         MPI_Datatype datatype, struct dp_buffer *buffer)
{
    const struct dp_mpi_recipe *named = named_type(datatype);
    const bool is_plain = named && count >= 0 && count <= INT_MAX && base && base != MPI_IN_PLACE;
    *buffer =
        dp_items(base, (size_t)count, is_plain ? named->layout : check_buffer(call, base, count, datatype));
    return is_plain || buffer->type;
}

/* A part for each rank of call->comm. Whatever the outcome, the caller frees `*parts`. */
static inline bool make_parts(struct dp_mpi_call *call, struct dp_mpi_counts counts,
                              struct dp_mpi_counts displacements, struct dp_buffer **parts)
{
    *parts = DP_NEW_ARRAY(&call->self->heap, struct dp_buffer, call->comm->communicator->size);
    return dp_mpi_pointer(call, counts.items, "the array of counts") &&
           dp_mpi_pointer(call, displacements.items, "the array of displacements");
}

/* Displacements are in items. */
static inline bool take_parts(struct dp_mpi_call *call, const void *base, struct dp_mpi_counts counts,
                              struct dp_mpi_counts displacements, MPI_Datatype datatype,
                              struct dp_buffer **parts)
{
    if (!make_parts(call, counts, displacements, parts))
        return false;
    for (int rank = 0; rank < call->comm->communicator->size; rank++) {
        struct dp_buffer part;
        if (!take_buffer(call, base, dp_mpi_count_at(counts, rank), datatype, &part))
            return false;
        (*parts)[rank] = dp_buffer_slice(part, dp_mpi_count_at(displacements, rank), part.count);
    }
    return true;
}

/* Displacements are in bytes. Programs leave the types of empty parts unset. */
static inline bool take_typed_parts(struct dp_mpi_call *call, const void *base, struct dp_mpi_counts counts,
                                    struct dp_mpi_counts displacements, const MPI_Datatype datatypes[],
                                    struct dp_buffer **parts)
{
    if (!make_parts(call, counts, displacements, parts) ||
        !dp_mpi_pointer(call, datatypes, "the array of datatypes"))
        return false;
    for (int rank = 0; rank < call->comm->communicator->size; rank++) {
        const int64_t count = dp_mpi_count_at(counts, rank);
        struct dp_buffer *part = &(*parts)[rank];
        if (!take_buffer(call, base, count, count == 0 ? MPI_BYTE : datatypes[rank], part))
            return false;
        part->base = (void *)((uintptr_t)part->base + (uintptr_t)dp_mpi_count_at(displacements, rank));
    }
    return true;
}

/* ---- Other objects ---- */

static inline struct dp_mpi_group *take_group(struct dp_mpi_call *call, MPI_Group handle)
{
    struct dp_mpi_group *group = handle == MPI_GROUP_EMPTY
                                     ? call->mpi->empty_group
                                     : dp_mpi_object(call->mpi, DP_MPI_GROUP, ID_FROM(handle));
    return FOUND(call, group, DP_MPI_ERR_GROUP, "group", handle, MPI_GROUP_NULL);
}

static inline struct dp_mpi_info *take_info(struct dp_mpi_call *call, MPI_Info handle)
{
    struct dp_mpi_info *info = handle == MPI_INFO_ENV
                                   ? dp_mpi_info_env(call)
                                   : dp_mpi_object(call->mpi, DP_MPI_INFO, ID_FROM(handle));
    return FOUND(call, info, DP_MPI_ERR_INFO, "info object", handle, MPI_INFO_NULL);
}

static inline struct dp_mpi_errhandler *take_errhandler(struct dp_mpi_call *call, MPI_Errhandler handle)
{
    const struct dp_mpi_errhandler *handler =
        handle == MPI_ERRORS_ARE_FATAL ? &dp_mpi_errors_are_fatal
        : handle == MPI_ERRORS_ABORT   ? &dp_mpi_errors_abort
        : handle == MPI_ERRORS_RETURN  ? &dp_mpi_errors_return
                                       : dp_mpi_object(call->mpi, DP_MPI_ERRHANDLER, ID_FROM(handle));
    if (!handler)
        dp_mpi_fail(call, DP_MPI_ERR_ERRHANDLER, "the error handler is null, invalid or was freed");
    return dp_mpi_shared(handler);
}

static inline struct dp_mpi_op *take_op(struct dp_mpi_call *call, MPI_Op handle)
{
    for (uint32_t id = DP_MPI_ID_SUM; id <= DP_MPI_ID_NO_OP; id++)
        if (handle_for(id) == handle)
            return dp_mpi_shared(&dp_mpi_named_ops[id - DP_MPI_ID_SUM]);
    struct dp_mpi_op *op = dp_mpi_object(call->mpi, DP_MPI_OP, ID_FROM(handle));
    return FOUND(call, op, DP_MPI_ERR_OP, "operator", handle, MPI_OP_NULL);
}

/* An operator that is defined on the datatype. */
static inline bool take_reduction(struct dp_mpi_call *call, MPI_Op handle, MPI_Datatype datatype,
                                  struct dp_operator *reduction)
{
    const struct dp_mpi_op *op = take_op(call, handle);
    if (op && op->name) {
        const struct dp_mpi_recipe *recipe = take_recipe(call, datatype);
        return recipe && dp_mpi_named_reduction(call, op, recipe, reduction);
    }
    struct dp_mpi_datatype *lent = op ? take_datatype(call, datatype) : NULL;
    if (lent)
        *reduction = dp_mpi_users_reduction(op, lent);
    return lent != NULL;
}
