/* What the point-to-point calls and the calls on requests share. */
#pragma once

#include "api/mpi/internal.h"

enum dp_mpi_action {
    DP_MPI_SEND, /* a ready send too */
    DP_MPI_SYNCHRONOUS_SEND,
    DP_MPI_BUFFERED_SEND,
    DP_MPI_RECEIVE,
    DP_MPI_COLLECTIVE,
    DP_MPI_GENERALIZED,
};

/* The checked arguments of a send or a receive. The peer may be MPI_PROC_NULL. */
struct dp_mpi_transfer {
    struct dp_envelope envelope;
    struct dp_buffer buffer;
};

struct dp_mpi_request {
    struct dp_request *operation; /* `own`, or a collective's */
    enum dp_mpi_action action;
    bool is_persistent, is_active;
    struct dp_mpi_comm *comm;       /* retained, like the buffer's type; null in a generalized request */
    struct dp_mpi_request *partner; /* the sending half of an MPI_Isendrecv, which has no handle; or null */
    void *copy;                     /* of the program's data, freed with the request; or null */
    size_t attached_size;           /* how much of the attached buffer that stands for */
    struct dp_mpi_messaging *messaging;
    union {
        struct dp_mpi_transfer transfer;
        struct dp_coll_schedule *collective;
        struct {
            MPI_Grequest_query_function *query;
            MPI_Grequest_free_function *free;
            MPI_Grequest_cancel_function *cancel;
            void *state;
        } callbacks;
        struct dp_mpi_request *next_spare;
    };
    struct dp_request own;
};

struct dp_mpi_messaging {
    struct dp_mpi_request *spares;
    size_t abandoned_sends; /* under way, with no handle to wait on */

    struct {
        bool is_attached;
        void *address;
        size_t size, used;
    } attached;
};

/* ---- request.c ---- */

static inline struct dp_mpi_messaging *dp_mpi_messaging(struct dp_mpi_call *call)
{
    if (!call->mpi->messaging)
        call->mpi->messaging = DP_NEW(&call->self->heap, struct dp_mpi_messaging);
    return call->mpi->messaging;
}

static inline struct dp_mpi_request *dp_mpi_new_request(struct dp_mpi_call *call, enum dp_mpi_action action)
{
    struct dp_mpi_messaging *messaging = dp_mpi_messaging(call);
    struct dp_mpi_request *request = messaging->spares;
    if (request)
        messaging->spares = request->next_spare;
    else
        request = DP_NEW(&call->self->heap, struct dp_mpi_request);
    request->operation = &request->own;
    request->action = action;
    request->is_persistent = request->is_active = false;
    request->comm = call->comm;
    request->partner = NULL;
    request->copy = NULL;
    request->messaging = messaging;
    request->own.on_done = NULL;
    if (request->comm)
        dp_mpi_comm_retain(request->comm);
    return request;
}

/* Inactive, on call->comm. */
static inline struct dp_mpi_request *dp_mpi_transfer_request(struct dp_mpi_call *call,
                                                             enum dp_mpi_action action,
                                                             const struct dp_mpi_transfer *transfer)
{
    struct dp_mpi_request *request = dp_mpi_new_request(call, action);
    request->transfer = *transfer;
    if (transfer->buffer.type->is_derived)
        dp_type_retain(transfer->buffer.type);
    return request;
}

static inline MPI_Request dp_mpi_request_handle(struct dp_mpi_call *call, struct dp_mpi_request *request)
{
    return (MPI_Request)dp_mpi_handle_new(call->mpi, DP_MPI_REQUEST, request);
}

/* Null unless the handle names a request. */
static inline struct dp_mpi_request *dp_mpi_find_request(const struct dp_mpi_call *call, MPI_Request handle)
{
    return dp_mpi_handle_object(call->mpi, DP_MPI_REQUEST, (uintptr_t)handle);
}

/* The same, recording MPI_ERR_REQUEST with a null. */
struct dp_mpi_request *dp_mpi_request(struct dp_mpi_call *call, MPI_Request handle);

/* Each handle names a request, or is MPI_REQUEST_NULL. */
bool dp_mpi_request_array(struct dp_mpi_call *call, int count, const MPI_Request handles[]);

/* Frees the handle now, and the request as soon as it is done. */
void dp_mpi_request_close(struct dp_mpi_call *call, struct dp_mpi_request *request, MPI_Request handle);

/* Frees a request that has no handle: the first now, and the second as soon as it is done. */
void dp_mpi_request_free(struct dp_mpi_request *request);
void dp_mpi_request_abandon(struct dp_mpi_request *request);

static inline void dp_mpi_request_recycle(struct dp_mpi_request *request)
{
    request->next_spare = request->messaging->spares;
    request->messaging->spares = request;
}

/* Closes a request that is done. A plain send or receive holds nothing but its communicator. */
static inline void dp_mpi_request_retire(struct dp_mpi_call *call, struct dp_mpi_request *request,
                                         MPI_Request handle)
{
    if (request->action > DP_MPI_RECEIVE || request->partner || request->copy ||
        request->transfer.buffer.type->is_derived) {
        dp_mpi_request_close(call, request, handle);
        return;
    }
    dp_mpi_handle_free(call->mpi, (uintptr_t)handle);
    dp_mpi_comm_release(request->comm);
    dp_mpi_request_recycle(request);
}

/* What a generalized request's callback returned is the call's error. */
bool dp_mpi_callback_result(struct dp_mpi_call *call, int result, const char *callback);

/* The one look at the network that a test or a probe takes. If nothing has happened it lets time move on, and
 * is false. */
static inline bool dp_mpi_poll(struct dp_mpi_call *call)
{
    if (dp_progress(call->self))
        return true;
    call->self->realm->idle(call->self);
    return false;
}

/* ---- point_to_point.c ---- */

bool dp_mpi_source(struct dp_mpi_call *call, int source, int tag, struct dp_envelope *from);

/* Starts an inactive send or receive. Only a buffered send can fail, and stays inactive if so. */
bool dp_mpi_start(struct dp_mpi_call *call, struct dp_mpi_request *request);

/* ---- buffered.c ---- */

/* A send, not yet started, of a packed copy of the data. Null on failure. */
struct dp_mpi_request *dp_mpi_copied_send(struct dp_mpi_call *call, const struct dp_mpi_transfer *transfer);

bool dp_mpi_buffered_send(struct dp_mpi_call *call, const struct dp_mpi_transfer *transfer);

/* ---- status.c ---- */

/* What a receive from MPI_PROC_NULL finds, and what a request that received nothing reports. */
#define DP_MPI_NULL_STATUS ((struct dp_status){.source = MPI_PROC_NULL, .tag = MPI_ANY_TAG})
#define DP_MPI_EMPTY_STATUS ((struct dp_status){.source = MPI_ANY_SOURCE, .tag = MPI_ANY_TAG})

/* Fills in all of a status but its error, unless it is ignored. Fails if the message was truncated. */
bool dp_mpi_report(struct dp_mpi_call *call, const struct dp_status *outcome, MPI_Status *status);
