/* The life of a request: making, starting, cancelling and freeing. completion.c waits for them. */
#include "api/mpi/request.h"

MPI_Request dp_mpi_collective_request(struct dp_mpi_call *call, struct dp_coll_schedule *collective)
{
    struct dp_mpi_request *request = dp_mpi_new_request(call, DP_MPI_COLLECTIVE);
    request->collective = collective;
    request->operation = dp_coll_request(collective);
    request->is_active = true;
    return dp_mpi_request_handle(call, request);
}

struct dp_mpi_request *dp_mpi_request(struct dp_mpi_call *call, MPI_Request handle)
{
    struct dp_mpi_request *request = dp_mpi_find_request(call, handle);
    if (!request)
        dp_mpi_fail(call, MPI_ERR_REQUEST, "the request is %s",
                    handle == MPI_REQUEST_NULL ? "MPI_REQUEST_NULL" : "invalid or was freed");
    return request;
}

void dp_mpi_request_free(struct dp_mpi_request *request)
{
    if (request->action == DP_MPI_COLLECTIVE)
        dp_coll_free(request->collective);
    else if (request->action != DP_MPI_GENERALIZED && request->transfer.buffer.type->is_derived)
        dp_type_release(request->transfer.buffer.type);
    if (request->copy) {
        dp_free(request->copy);
        request->messaging->attached.used -= request->attached_size;
    }
    if (request->comm)
        dp_mpi_comm_release(request->comm);
    dp_mpi_request_recycle(request);
}

static void on_abandoned_done(struct dp_request *operation)
{
    struct dp_mpi_request *request = DP_CONTAINER_OF(operation, struct dp_mpi_request, own);
    request->messaging->abandoned_sends -= request->action != DP_MPI_RECEIVE;
    dp_mpi_request_free(request);
}

void dp_mpi_request_abandon(struct dp_mpi_request *request)
{
    if (request->is_active && !request->own.is_done) {
        request->messaging->abandoned_sends += request->action != DP_MPI_RECEIVE;
        request->own.on_done = on_abandoned_done;
    } else {
        dp_mpi_request_free(request);
    }
}

/* An abandoned receive may never match, so it is not waited for. It goes on until every rank has left. */
void dp_mpi_messaging_drain(struct dp_mpi_call *call)
{
    while (call->mpi->messaging && call->mpi->messaging->abandoned_sends)
        dp_progress_wait(call->self, DP_FOREVER);
}

bool dp_mpi_callback_result(struct dp_mpi_call *call, int result, const char *callback)
{
    return result == MPI_SUCCESS ||
           dp_mpi_fail(call, result, "the %s function of a generalized request failed", callback);
}

/* A request whose communicator's handler hears of failures from here on. */
static struct dp_mpi_request *request_at(struct dp_mpi_call *call, const MPI_Request *handle)
{
    struct dp_mpi_request *request =
        dp_mpi_pointer(call, handle, "request") ? dp_mpi_request(call, *handle) : NULL;
    if (request)
        call->comm = request->comm;
    return request;
}

static bool start(struct dp_mpi_call *call, const MPI_Request *handle)
{
    struct dp_mpi_request *request = request_at(call, handle);
    if (!request)
        return false;
    if (!request->is_persistent || request->is_active)
        return dp_mpi_fail(call, MPI_ERR_REQUEST, "the request is %s",
                           request->is_persistent ? "active already" : "not persistent");
    return dp_mpi_start(call, request);
}

int PMPI_Start(MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Start);
    start(&call, request);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Start);

int PMPI_Startall(int count, MPI_Request requests[])
{
    struct dp_mpi_call call = DP_MPI_CALL(Startall);
    if (dp_mpi_request_array(&call, count, requests))
        for (int i = 0; i < count && start(&call, &requests[i]); i++)
            continue;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Startall);

bool dp_mpi_request_array(struct dp_mpi_call *call, int count, const MPI_Request handles[])
{
    if (count < 0)
        return dp_mpi_fail(call, MPI_ERR_COUNT, "the count of requests is %d", count);
    if (count > 0 && !dp_mpi_pointer(call, handles, count == 1 ? "request" : "the array of requests"))
        return false;
    for (int i = 0; i < count; i++)
        if (handles[i] != MPI_REQUEST_NULL && !dp_mpi_find_request(call, handles[i]))
            return dp_mpi_request(call, handles[i]);
    return true;
}

static void cancel(struct dp_mpi_call *call, struct dp_mpi_request *request)
{
    if (request->action == DP_MPI_COLLECTIVE) {
        dp_mpi_fail(call, MPI_ERR_REQUEST, "a collective cannot be cancelled");
    } else if (request->action == DP_MPI_GENERALIZED) {
        if (request->callbacks.cancel)
            dp_mpi_callback_result(
                call, request->callbacks.cancel(request->callbacks.state, request->own.is_done), "cancel");
    } else if (request->is_active && !request->own.is_done && !request->partner) {
        /* An MPI_Isendrecv runs its course, since one half might be cancelled and the other not. */
        dp_cancel(&request->own);
    }
}

int PMPI_Cancel(MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Cancel);
    struct dp_mpi_request *found = request_at(&call, request);
    if (found)
        cancel(&call, found);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Cancel);

void dp_mpi_request_close(struct dp_mpi_call *call, struct dp_mpi_request *request, MPI_Request handle)
{
    dp_mpi_handle_free(call->mpi, (uintptr_t)handle);
    if (request->action == DP_MPI_GENERALIZED && request->callbacks.free)
        dp_mpi_callback_result(call, request->callbacks.free(request->callbacks.state), "free");
    if (request->partner)
        dp_mpi_request_abandon(request->partner);
    dp_mpi_request_abandon(request);
}

int PMPI_Request_free(MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Request_free);
    struct dp_mpi_request *found = request_at(&call, request);
    if (found && found->action == DP_MPI_COLLECTIVE) {
        dp_mpi_fail(&call, MPI_ERR_REQUEST, "a collective's request is freed only by completing it");
    } else if (found) {
        /* The program keeps a copy of a generalized request's handle, to complete it with. */
        if (found->action == DP_MPI_GENERALIZED && !found->own.is_done)
            found->is_active = false;
        else
            dp_mpi_request_close(&call, found, *request);
        *request = MPI_REQUEST_NULL;
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Request_free);

int PMPI_Grequest_start(MPI_Grequest_query_function *query_fn, MPI_Grequest_free_function *free_fn,
                        MPI_Grequest_cancel_function *cancel_fn, void *extra_state, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Grequest_start);
    if (dp_mpi_pointer(&call, request, "request")) {
        struct dp_mpi_request *made = dp_mpi_new_request(&call, DP_MPI_GENERALIZED);
        made->own = (struct dp_request){0};
        made->is_active = true;
        made->callbacks.query = query_fn;
        made->callbacks.free = free_fn;
        made->callbacks.cancel = cancel_fn;
        made->callbacks.state = extra_state;
        *request = dp_mpi_request_handle(&call, made);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Grequest_start);

int PMPI_Grequest_complete(MPI_Request request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Grequest_complete);
    struct dp_mpi_request *found = request_at(&call, &request);
    if (found && found->action != DP_MPI_GENERALIZED) {
        dp_mpi_fail(&call, MPI_ERR_REQUEST, "the request is not a generalized one");
    } else if (found) {
        found->own.is_done = true;
        if (!found->is_active)
            dp_mpi_request_close(&call, found, request);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Grequest_complete);
