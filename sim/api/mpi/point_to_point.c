/* Sends and receives: blocking, nonblocking and persistent. The blocking ones allocate nothing. */
#include "api/mpi/collective.h"
#include "api/mpi/datatypes.h"
#include "api/mpi/request.h"

_Static_assert(MPI_ANY_SOURCE == DP_ANY_SOURCE && MPI_ANY_TAG == DP_ANY_TAG, "wildcards pass straight down");

/* For the fast path: each call gets a copy of all that it uses, so its arguments stay in registers. */
#define FLAT __attribute__((flatten))

/* A send or a receive as the program gave it. */
struct arguments {
    const void *base;
    int count;
    MPI_Datatype type;
    int peer, tag;
};

static DP_ALWAYS_INLINE bool check_envelope(struct dp_mpi_call *call, bool is_receive, int peer, int tag,
                                            struct dp_envelope *envelope)
{
    struct dp_comm *communicator = call->comm->communicator;
    if ((peer < 0 || peer >= communicator->size) && peer != MPI_PROC_NULL &&
        !(is_receive && peer == MPI_ANY_SOURCE))
        return dp_mpi_fail(call, MPI_ERR_RANK, "the %s is %d, but the ranks are 0 to %d",
                           is_receive ? "source" : "destination", peer, communicator->size - 1);
    if (tag < 0 && !(is_receive && tag == MPI_ANY_TAG))
        return dp_mpi_fail(call, MPI_ERR_TAG, "the tag is %d, which is negative", tag);
    *envelope = (struct dp_envelope){communicator, DP_LANE_DIRECT, peer, tag};
    return true;
}

bool dp_mpi_source(struct dp_mpi_call *call, int source, int tag, struct dp_envelope *from)
{
    return check_envelope(call, true, source, tag, from);
}

static DP_ALWAYS_INLINE bool check(struct dp_mpi_call *call, enum dp_mpi_action action,
                                   struct arguments given, struct dp_mpi_transfer *transfer)
{
    const struct dp_mpi_recipe *named = dp_mpi_named_type(given.type);
    const bool is_plain = named && given.count >= 0 && given.base && given.base != MPI_IN_PLACE;
    struct dp_buffer checked;
    if (!is_plain && !dp_mpi_buffer(call, given.base, given.count, given.type, &checked))
        return false;
    transfer->buffer = dp_items(given.base, (size_t)given.count, is_plain ? named->layout : checked.type);
    return check_envelope(call, action == DP_MPI_RECEIVE, given.peer, given.tag, &transfer->envelope);
}

static DP_ALWAYS_INLINE bool start(struct dp_mpi_call *call, enum dp_mpi_action action,
                                   const struct dp_mpi_transfer *transfer, struct dp_request *operation)
{
    if (transfer->envelope.peer == MPI_PROC_NULL) {
        *operation = (struct dp_request){.is_done = true, .status = DP_MPI_NULL_STATUS};
    } else if (action == DP_MPI_RECEIVE) {
        dp_receive_start(operation, transfer->envelope, transfer->buffer);
    } else if (action == DP_MPI_BUFFERED_SEND) {
        *operation = (struct dp_request){.is_done = true};
        return dp_mpi_buffered_send(call, transfer);
    } else {
        dp_send_start(operation, transfer->envelope, transfer->buffer,
                      action == DP_MPI_SYNCHRONOUS_SEND ? DP_SEND_SYNCHRONOUS : DP_SEND_STANDARD);
    }
    return true;
}

bool dp_mpi_start(struct dp_mpi_call *call, struct dp_mpi_request *request)
{
    request->is_active = start(call, request->action, &request->transfer, &request->own);
    return request->is_active;
}

/* ---- Blocking ---- */

static DP_ALWAYS_INLINE int send(struct dp_mpi_call *call, enum dp_mpi_action action, struct arguments given,
                                 MPI_Comm comm)
{
    struct dp_mpi_transfer transfer;
    if (!dp_mpi_comm(call, comm) || !check(call, action, given, &transfer) || given.peer == MPI_PROC_NULL)
        return dp_mpi_return(call);
    if (action == DP_MPI_SEND) {
        dp_send(transfer.envelope, transfer.buffer);
    } else {
        struct dp_request operation = {0};
        start(call, action, &transfer, &operation);
        dp_wait(call->self, &operation);
    }
    return dp_mpi_return(call);
}

#define BLOCKING_SEND(name, action)                                                            \
    FLAT int PMPI_##name(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, \
                         MPI_Comm comm)                                                        \
    {                                                                                          \
        struct dp_mpi_call call = DP_MPI_CALL(name);                                           \
        return send(&call, action, (struct arguments){buf, count, datatype, dest, tag}, comm); \
    }                                                                                          \
    DP_MPI_ALIAS(name)

BLOCKING_SEND(Send, DP_MPI_SEND);
BLOCKING_SEND(Rsend, DP_MPI_SEND);
BLOCKING_SEND(Ssend, DP_MPI_SYNCHRONOUS_SEND);
BLOCKING_SEND(Bsend, DP_MPI_BUFFERED_SEND);

FLAT int PMPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                   MPI_Status *status)
{
    struct dp_mpi_call call = DP_MPI_CALL(Recv);
    struct dp_mpi_transfer transfer;
    if (dp_mpi_comm(&call, comm) &&
        check(&call, DP_MPI_RECEIVE, (struct arguments){buf, count, datatype, source, tag}, &transfer)) {
        const struct dp_status outcome =
            source == MPI_PROC_NULL ? DP_MPI_NULL_STATUS : dp_receive(transfer.envelope, transfer.buffer);
        dp_mpi_report(&call, &outcome, status);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Recv);

/* ---- Nonblocking and persistent ---- */

enum lifetime { ONCE, PERSISTENT };

static DP_ALWAYS_INLINE int make_request(struct dp_mpi_call *call, enum dp_mpi_action action,
                                         enum lifetime lifetime, struct arguments given, MPI_Comm comm,
                                         MPI_Request *handle)
{
    struct dp_mpi_transfer transfer;
    if (dp_mpi_comm_and_request(call, comm, handle) && check(call, action, given, &transfer)) {
        struct dp_mpi_request *request = dp_mpi_transfer_request(call, action, &transfer);
        const bool is_active = lifetime == ONCE && start(call, action, &transfer, &request->own);
        request->is_persistent = lifetime == PERSISTENT;
        request->is_active = is_active;
        if (lifetime == PERSISTENT || is_active)
            *handle = dp_mpi_request_handle(call, request);
        else
            dp_mpi_request_free(request);
    }
    return dp_mpi_return(call);
}

#define REQUEST_CALL(name, buffer_type, peer, action, lifetime)                                 \
    FLAT int PMPI_##name(buffer_type *buf, int count, MPI_Datatype datatype, int peer, int tag, \
                         MPI_Comm comm, MPI_Request *request)                                   \
    {                                                                                           \
        const struct arguments given = {buf, count, datatype, peer, tag};                       \
        struct dp_mpi_call call = DP_MPI_CALL(name);                                            \
        return make_request(&call, action, lifetime, given, comm, request);                     \
    }                                                                                           \
    DP_MPI_ALIAS(name)

REQUEST_CALL(Isend, const void, dest, DP_MPI_SEND, ONCE);
REQUEST_CALL(Irsend, const void, dest, DP_MPI_SEND, ONCE);
REQUEST_CALL(Issend, const void, dest, DP_MPI_SYNCHRONOUS_SEND, ONCE);
REQUEST_CALL(Ibsend, const void, dest, DP_MPI_BUFFERED_SEND, ONCE);
REQUEST_CALL(Irecv, void, source, DP_MPI_RECEIVE, ONCE);
REQUEST_CALL(Send_init, const void, dest, DP_MPI_SEND, PERSISTENT);
REQUEST_CALL(Rsend_init, const void, dest, DP_MPI_SEND, PERSISTENT);
REQUEST_CALL(Ssend_init, const void, dest, DP_MPI_SYNCHRONOUS_SEND, PERSISTENT);
REQUEST_CALL(Bsend_init, const void, dest, DP_MPI_BUFFERED_SEND, PERSISTENT);
REQUEST_CALL(Recv_init, void, source, DP_MPI_RECEIVE, PERSISTENT);

/* ---- A send and a receive at once ---- */

int PMPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                  void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
                  MPI_Status *status)
{
    struct dp_mpi_call call = DP_MPI_CALL(Sendrecv);
    struct dp_mpi_transfer out, in;
    if (dp_mpi_comm(&call, comm) &&
        check(&call, DP_MPI_SEND, (struct arguments){sendbuf, sendcount, sendtype, dest, sendtag}, &out) &&
        check(&call, DP_MPI_RECEIVE, (struct arguments){recvbuf, recvcount, recvtype, source, recvtag},
              &in)) {
        struct dp_request sending, receiving;
        sending.on_done = receiving.on_done = NULL;
        start(&call, DP_MPI_SEND, &out, &sending);
        start(&call, DP_MPI_RECEIVE, &in, &receiving);
        dp_wait(call.self, &receiving);
        dp_wait(call.self, &sending);
        dp_mpi_report(&call, &receiving.status, status);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Sendrecv);

/* The started receive, whose partner is the started send; null on failure. */
static struct dp_mpi_request *exchange(struct dp_mpi_call *call, struct arguments outgoing,
                                       struct arguments incoming, bool replaces)
{
    struct dp_mpi_transfer out, in;
    if (!check(call, DP_MPI_SEND, outgoing, &out) || !check(call, DP_MPI_RECEIVE, incoming, &in))
        return NULL;
    struct dp_mpi_request *sending =
        replaces ? dp_mpi_copied_send(call, &out) : dp_mpi_transfer_request(call, DP_MPI_SEND, &out);
    if (!sending)
        return NULL;
    struct dp_mpi_request *receiving = dp_mpi_transfer_request(call, DP_MPI_RECEIVE, &in);
    receiving->partner = sending;
    dp_mpi_start(call, sending);
    dp_mpi_start(call, receiving);
    return receiving;
}

int PMPI_Sendrecv_replace(void *buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source,
                          int recvtag, MPI_Comm comm, MPI_Status *status)
{
    struct dp_mpi_call call = DP_MPI_CALL(Sendrecv_replace);
    const struct arguments outgoing = {buf, count, datatype, dest, sendtag};
    const struct arguments incoming = {buf, count, datatype, source, recvtag};
    struct dp_mpi_request *request =
        dp_mpi_comm(&call, comm) ? exchange(&call, outgoing, incoming, true) : NULL;
    if (request) {
        dp_wait(call.self, &request->own);
        dp_wait(call.self, &request->partner->own);
        dp_mpi_report(&call, &request->own.status, status);
        dp_mpi_request_free(request->partner);
        dp_mpi_request_free(request);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Sendrecv_replace);

static int start_exchange(struct dp_mpi_call call, struct arguments outgoing, struct arguments incoming,
                          bool replaces, MPI_Comm comm, MPI_Request *handle)
{
    struct dp_mpi_request *request =
        dp_mpi_comm_and_request(&call, comm, handle) ? exchange(&call, outgoing, incoming, replaces) : NULL;
    if (request)
        *handle = dp_mpi_request_handle(&call, request);
    return dp_mpi_return(&call);
}

int PMPI_Isendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                   void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                   MPI_Comm comm, MPI_Request *request)
{
    return start_exchange(
        DP_MPI_CALL(Isendrecv), (struct arguments){sendbuf, sendcount, sendtype, dest, sendtag},
        (struct arguments){recvbuf, recvcount, recvtype, source, recvtag}, false, comm, request);
}
DP_MPI_ALIAS(Isendrecv);

int PMPI_Isendrecv_replace(void *buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source,
                           int recvtag, MPI_Comm comm, MPI_Request *request)
{
    return start_exchange(DP_MPI_CALL(Isendrecv_replace),
                          (struct arguments){buf, count, datatype, dest, sendtag},
                          (struct arguments){buf, count, datatype, source, recvtag}, true, comm, request);
}
DP_MPI_ALIAS(Isendrecv_replace);
