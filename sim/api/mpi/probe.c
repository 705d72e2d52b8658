/* Probes, and receives of the messages that matched probes have claimed. */
#include "api/mpi/request.h"

/* What an MPI_Message names. */
struct claim {
    struct dp_mpi_comm *comm; /* retained */
    struct dp_message *message;
};

static struct dp_message *look(struct dp_mpi_call *call, struct dp_envelope from)
{
    struct dp_message *message = dp_probe(from);
    return message || !dp_mpi_poll(call) ? message : dp_probe(from);
}

static MPI_Message make_claim(struct dp_mpi_call *call, struct dp_message *message)
{
    struct claim *claim = DP_NEW(&call->self->heap, struct claim);
    *claim = (struct claim){call->comm, message};
    dp_mpi_comm_retain(call->comm);
    dp_message_claim(call->self, message);
    return (MPI_Message)dp_mpi_handle_new(call->mpi, DP_MPI_MESSAGE, claim);
}

/* With no `flag` it waits, and with a `handle` it claims the message. */
static void probe(struct dp_mpi_call *call, int source, int tag, int *flag, MPI_Message *handle,
                  MPI_Status *status)
{
    struct dp_envelope from;
    if (!dp_mpi_source(call, source, tag, &from))
        return;
    const bool is_null = source == MPI_PROC_NULL;
    struct dp_message *message = is_null ? NULL : flag ? look(call, from) : dp_probe_wait(from);
    if (flag)
        *flag = is_null || message;
    if (is_null || message) {
        const struct dp_status outcome = is_null ? DP_MPI_NULL_STATUS : dp_message_status(message);
        dp_mpi_report(call, &outcome, status);
    }
    if (handle)
        *handle = is_null ? MPI_MESSAGE_NO_PROC : message ? make_claim(call, message) : MPI_MESSAGE_NULL;
}

int PMPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    struct dp_mpi_call call = DP_MPI_CALL(Probe);
    if (dp_mpi_comm(&call, comm))
        probe(&call, source, tag, NULL, NULL, status);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Probe);

int PMPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    struct dp_mpi_call call = DP_MPI_CALL(Iprobe);
    if (dp_mpi_comm(&call, comm) && dp_mpi_pointer(&call, flag, "flag"))
        probe(&call, source, tag, flag, NULL, status);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Iprobe);

int PMPI_Mprobe(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    struct dp_mpi_call call = DP_MPI_CALL(Mprobe);
    if (dp_mpi_comm(&call, comm) && dp_mpi_pointer(&call, message, "message"))
        probe(&call, source, tag, NULL, message, status);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Mprobe);

int PMPI_Improbe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status)
{
    struct dp_mpi_call call = DP_MPI_CALL(Improbe);
    if (dp_mpi_comm(&call, comm) && dp_mpi_pointer(&call, flag, "flag") &&
        dp_mpi_pointer(&call, message, "message"))
        probe(&call, source, tag, flag, message, status);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Improbe);

/* The started receive, which keeps call->comm alive; null on failure. */
static struct dp_mpi_request *receive_claimed(struct dp_mpi_call *call, void *base, int count,
                                              MPI_Datatype type, MPI_Message *handle)
{
    if (!dp_mpi_pointer(call, handle, "message"))
        return NULL;
    struct claim *claim = dp_mpi_handle_object(call->mpi, DP_MPI_MESSAGE, (uintptr_t)*handle);
    if (!claim && *handle != MPI_MESSAGE_NO_PROC) {
        dp_mpi_fail(call, MPI_ERR_REQUEST, "the message is %s",
                    *handle == MPI_MESSAGE_NULL ? "MPI_MESSAGE_NULL" : "invalid or was received");
        return NULL;
    }
    call->comm = claim ? claim->comm : call->mpi->alone;
    struct dp_mpi_transfer transfer = {.envelope.peer = MPI_PROC_NULL};
    if (!dp_mpi_buffer(call, base, count, type, &transfer.buffer))
        return NULL;
    struct dp_mpi_request *request = dp_mpi_transfer_request(call, DP_MPI_RECEIVE, &transfer);
    if (claim) {
        request->is_active = true;
        dp_receive_claimed(&request->own, call->comm->communicator, claim->message, transfer.buffer);
        dp_mpi_handle_free(call->mpi, (uintptr_t)*handle);
        dp_mpi_comm_release(claim->comm);
        dp_free(claim);
    } else {
        dp_mpi_start(call, request);
    }
    *handle = MPI_MESSAGE_NULL;
    return request;
}

int PMPI_Mrecv(void *buf, int count, MPI_Datatype datatype, MPI_Message *message, MPI_Status *status)
{
    struct dp_mpi_call call = DP_MPI_CALL(Mrecv);
    struct dp_mpi_request *request = receive_claimed(&call, buf, count, datatype, message);
    if (!request)
        return dp_mpi_return(&call);
    dp_wait(call.self, &request->own);
    dp_mpi_report(&call, &request->own.status, status);
    const int error = dp_mpi_return(&call);
    dp_mpi_request_free(request);
    return error;
}
DP_MPI_ALIAS(Mrecv);

int PMPI_Imrecv(void *buf, int count, MPI_Datatype datatype, MPI_Message *message, MPI_Request *request)
{
    struct dp_mpi_call call = DP_MPI_CALL(Imrecv);
    if (dp_mpi_pointer(&call, request, "request")) {
        struct dp_mpi_request *receive = receive_claimed(&call, buf, count, datatype, message);
        *request = receive ? dp_mpi_request_handle(&call, receive) : MPI_REQUEST_NULL;
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Imrecv);
