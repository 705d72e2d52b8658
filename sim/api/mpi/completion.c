/* Waiting for requests and testing them. Each test is one look at the requests, and each wait repeats that
 * look. */
#include "api/mpi/request.h"

/* Null if the handle is null or inactive, which counts as complete with an empty status. */
static inline struct dp_mpi_request *active(const struct dp_mpi_call *call, MPI_Request handle)
{
    struct dp_mpi_request *request = dp_mpi_find_request(call, handle);
    return request && request->is_active ? request : NULL;
}

static inline bool is_done(const struct dp_mpi_request *request)
{
    return request->operation->is_done && (!request->partner || request->partner->own.is_done);
}

static inline void await(struct dp_mpi_call *call, struct dp_mpi_request *request)
{
    if (!request->operation->is_done)
        dp_wait(call->self, request->operation);
    if (request->partner)
        dp_wait(call->self, &request->partner->own);
}

static void report_empty(struct dp_mpi_call *call, MPI_Status *status)
{
    dp_mpi_report(call, &DP_MPI_EMPTY_STATUS, status);
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = MPI_SUCCESS;
}

/* The callback always gets a status to fill in. */
static void query(struct dp_mpi_call *call, const struct dp_mpi_request *request, MPI_Status *status)
{
    MPI_Status ignored = {0};
    MPI_Status *filled = status == MPI_STATUS_IGNORE ? &ignored : status;
    dp_mpi_report(call, &DP_MPI_EMPTY_STATUS, filled);
    if (request->callbacks.query)
        dp_mpi_callback_result(call, request->callbacks.query(request->callbacks.state, filled), "query");
}

/* Of a request that is done. If it failed, the call retains its communicator, for the error handler. */
static inline void report(struct dp_mpi_call *call, const struct dp_mpi_request *request, MPI_Status *status)
{
    const struct dp_status *outcome = &request->operation->status;
    if (request->action == DP_MPI_GENERALIZED) {
        query(call, request, status);
    } else if (status == MPI_STATUS_IGNORE && outcome->code != DP_STATUS_TRUNCATED) {
        return;
    } else if (request->action == DP_MPI_RECEIVE && outcome->code != DP_STATUS_CANCELLED) {
        dp_mpi_report(call, outcome, status);
    } else {
        struct dp_status empty = DP_MPI_EMPTY_STATUS;
        if (outcome->code == DP_STATUS_CANCELLED)
            empty.code = DP_STATUS_CANCELLED;
        dp_mpi_report(call, &empty, status);
        if (outcome->code == DP_STATUS_TRUNCATED)
            dp_mpi_fail(call, MPI_ERR_TRUNCATE, "the amount of data sent is not the amount to be received");
    }
    if (outcome->code == DP_STATUS_TRUNCATED && !call->comm) {
        call->comm = request->comm;
        dp_mpi_comm_retain(call->comm);
    }
}

static int return_and_release(struct dp_mpi_call *call)
{
    const int error = dp_mpi_return(call);
    if (call->comm)
        dp_mpi_comm_release(call->comm);
    return error;
}

/* Reports on a handle whose active request, if any, is done, and leaves it null or inactive. */
static DP_ALWAYS_INLINE void complete(struct dp_mpi_call *call, MPI_Request *handle,
                                      struct dp_mpi_request *request, MPI_Status *status)
{
    if (!request) {
        report_empty(call, status);
        return;
    }
    report(call, request, status);
    request->is_active = false;
    if (!request->is_persistent) {
        dp_mpi_request_retire(call, request, *handle);
        *handle = MPI_REQUEST_NULL;
    }
}

/* For the calls with an array of statuses, of which this request's is number `place`. They set the statuses'
 * errors if and only if some request failed. */
static DP_ALWAYS_INLINE void complete_among(struct dp_mpi_call *call, MPI_Request *handle,
                                            struct dp_mpi_request *request, MPI_Status statuses[], int place)
{
    const bool had_failed = call->error != MPI_SUCCESS;
    call->error = MPI_SUCCESS;
    complete(call, handle, request, statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[place]);
    if (!had_failed && call->error == MPI_SUCCESS)
        return;
    if (statuses != MPI_STATUSES_IGNORE) {
        for (int earlier = 0; !had_failed && earlier < place; earlier++)
            statuses[earlier].MPI_ERROR = MPI_SUCCESS;
        statuses[place].MPI_ERROR = call->error;
    }
    call->error = MPI_ERR_IN_STATUS;
}

static bool are_all_done(const struct dp_mpi_call *call, int count, const MPI_Request handles[])
{
    for (int i = 0; i < count; i++) {
        const struct dp_mpi_request *request = active(call, handles[i]);
        if (request && !is_done(request))
            return false;
    }
    return true;
}

/* False if there are active requests and none is done. Otherwise `first` is the first that is, or
 * MPI_UNDEFINED.
 */
static bool find_done(const struct dp_mpi_call *call, int count, const MPI_Request handles[], int *first)
{
    bool has_active = false;
    *first = MPI_UNDEFINED;
    for (int i = 0; i < count; i++) {
        const struct dp_mpi_request *request = active(call, handles[i]);
        if (request && is_done(request)) {
            *first = i;
            return true;
        }
        has_active |= request != NULL;
    }
    return !has_active;
}

static bool test_all(struct dp_mpi_call *call, int count, const MPI_Request handles[])
{
    if (are_all_done(call, count, handles))
        return true;
    return dp_mpi_poll(call) && are_all_done(call, count, handles);
}

/* Messages move even if a request is done already, so that one which always is cannot starve the others. */
static bool test_any(struct dp_mpi_call *call, int count, const MPI_Request handles[], int *first)
{
    if (!find_done(call, count, handles, first))
        return dp_mpi_poll(call) && find_done(call, count, handles, first);
    dp_progress(call->self);
    return find_done(call, count, handles, first);
}

static void wait_any(struct dp_mpi_call *call, int count, const MPI_Request handles[], int *first)
{
    dp_progress(call->self);
    while (!find_done(call, count, handles, first))
        dp_progress_wait(call->self, DP_FOREVER);
}

static void complete_any(struct dp_mpi_call *call, MPI_Request handles[], int first, MPI_Status *status)
{
    if (first == MPI_UNDEFINED)
        report_empty(call, status);
    else
        complete(call, &handles[first], active(call, handles[first]), status);
}

/* How many were done, or MPI_UNDEFINED. */
static int complete_some(struct dp_mpi_call *call, int count, MPI_Request handles[], int first, int indices[],
                         MPI_Status statuses[])
{
    if (first == MPI_UNDEFINED)
        return MPI_UNDEFINED;
    int done = 0;
    for (int i = first; i < count; i++) {
        struct dp_mpi_request *request = active(call, handles[i]);
        if (request && is_done(request)) {
            indices[done] = i;
            complete_among(call, &handles[i], request, statuses, done++);
        }
    }
    return done;
}

static bool check_some(struct dp_mpi_call *call, int count, const MPI_Request handles[], const int *outcount,
                       const int indices[])
{
    return dp_mpi_request_array(call, count, handles) && dp_mpi_pointer(call, outcount, "outcount") &&
           (count == 0 || dp_mpi_pointer(call, indices, "the array of indices"));
}

int PMPI_Wait(MPI_Request *request, MPI_Status *status)
{
    struct dp_mpi_call call = DP_MPI_CALL(Wait);
    if (dp_mpi_request_array(&call, 1, request)) {
        struct dp_mpi_request *pending = active(&call, *request);
        if (pending)
            await(&call, pending);
        complete(&call, request, pending, status);
    }
    return return_and_release(&call);
}
DP_MPI_ALIAS(Wait);

int PMPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses)
{
    struct dp_mpi_call call = DP_MPI_CALL(Waitall);
    if (dp_mpi_request_array(&call, count, requests)) {
        for (int i = 0; i < count; i++) {
            struct dp_mpi_request *pending = active(&call, requests[i]);
            if (pending)
                await(&call, pending);
            complete_among(&call, &requests[i], pending, statuses, i);
        }
    }
    return return_and_release(&call);
}
DP_MPI_ALIAS(Waitall);

int PMPI_Waitany(int count, MPI_Request requests[], int *indx, MPI_Status *status)
{
    struct dp_mpi_call call = DP_MPI_CALL(Waitany);
    if (dp_mpi_request_array(&call, count, requests) && dp_mpi_pointer(&call, indx, "index")) {
        wait_any(&call, count, requests, indx);
        complete_any(&call, requests, *indx, status);
    }
    return return_and_release(&call);
}
DP_MPI_ALIAS(Waitany);

int PMPI_Waitsome(int incount, MPI_Request requests[], int *outcount, int indices[], MPI_Status *statuses)
{
    struct dp_mpi_call call = DP_MPI_CALL(Waitsome);
    if (check_some(&call, incount, requests, outcount, indices)) {
        int first;
        wait_any(&call, incount, requests, &first);
        *outcount = complete_some(&call, incount, requests, first, indices, statuses);
    }
    return return_and_release(&call);
}
DP_MPI_ALIAS(Waitsome);

int PMPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    struct dp_mpi_call call = DP_MPI_CALL(Test);
    if (dp_mpi_request_array(&call, 1, request) && dp_mpi_pointer(&call, flag, "flag")) {
        *flag = test_all(&call, 1, request);
        if (*flag)
            complete(&call, request, active(&call, *request), status);
    }
    return return_and_release(&call);
}
DP_MPI_ALIAS(Test);

int PMPI_Testall(int count, MPI_Request requests[], int *flag, MPI_Status *statuses)
{
    struct dp_mpi_call call = DP_MPI_CALL(Testall);
    if (dp_mpi_request_array(&call, count, requests) && dp_mpi_pointer(&call, flag, "flag")) {
        *flag = test_all(&call, count, requests);
        for (int i = 0; *flag && i < count; i++)
            complete_among(&call, &requests[i], active(&call, requests[i]), statuses, i);
    }
    return return_and_release(&call);
}
DP_MPI_ALIAS(Testall);

int PMPI_Testany(int count, MPI_Request requests[], int *indx, int *flag, MPI_Status *status)
{
    struct dp_mpi_call call = DP_MPI_CALL(Testany);
    if (dp_mpi_request_array(&call, count, requests) && dp_mpi_pointer(&call, indx, "index") &&
        dp_mpi_pointer(&call, flag, "flag")) {
        *flag = test_any(&call, count, requests, indx);
        if (*flag)
            complete_any(&call, requests, *indx, status);
    }
    return return_and_release(&call);
}
DP_MPI_ALIAS(Testany);

int PMPI_Testsome(int incount, MPI_Request requests[], int *outcount, int indices[], MPI_Status *statuses)
{
    struct dp_mpi_call call = DP_MPI_CALL(Testsome);
    if (check_some(&call, incount, requests, outcount, indices)) {
        int first;
        const bool has_ended = test_any(&call, incount, requests, &first);
        *outcount = has_ended ? complete_some(&call, incount, requests, first, indices, statuses) : 0;
    }
    return return_and_release(&call);
}
DP_MPI_ALIAS(Testsome);

int PMPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    struct dp_mpi_call call = DP_MPI_CALL(Request_get_status);
    if (dp_mpi_request_array(&call, 1, &request) && dp_mpi_pointer(&call, flag, "flag")) {
        const struct dp_mpi_request *pending = active(&call, request);
        *flag = test_all(&call, 1, &request);
        if (!pending)
            report_empty(&call, status);
        else if (*flag)
            report(&call, pending, status);
    }
    return return_and_release(&call);
}
DP_MPI_ALIAS(Request_get_status);
