/* What happens when a call fails. */
#include "api/mpi/core.h"

#include <stdarg.h>
#include <stdio.h>

/* Its handle lives for as long as the program or a communicator uses it. */
struct errhandler {
    MPI_Comm_errhandler_function *function;
    int users;
    int program_users; /* those that MPI_Errhandler_free may end */
};

static bool is_predefined(MPI_Errhandler handle)
{
    return handle == MPI_ERRORS_ARE_FATAL || handle == MPI_ERRORS_ABORT || handle == MPI_ERRORS_RETURN;
}

/* Null for a predefined one. */
static struct errhandler *find(const struct dp_mpi *mpi, MPI_Errhandler handle)
{
    return dp_mpi_handle_object(mpi, DP_MPI_ERRHANDLER, (uintptr_t)handle);
}

static bool check_errhandler(struct dp_mpi_call *call, MPI_Errhandler handle)
{
    return is_predefined(handle) || find(call->mpi, handle) ||
           dp_mpi_fail(call, MPI_ERR_ERRHANDLER, "the error handler is null, invalid or was freed");
}

void dp_mpi_errhandler_retain(struct dp_mpi *mpi, MPI_Errhandler handle)
{
    struct errhandler *handler = find(mpi, handle);
    if (handler)
        handler->users++;
}

void dp_mpi_errhandler_release(struct dp_mpi *mpi, MPI_Errhandler handle)
{
    struct errhandler *handler = find(mpi, handle);
    if (handler && --handler->users == 0) {
        dp_mpi_handle_free(mpi, (uintptr_t)handle);
        dp_free(handler);
    }
}

/* The program gets a handle that it must free. */
static MPI_Errhandler hand_out(struct dp_mpi *mpi, MPI_Errhandler handle)
{
    struct errhandler *handler = find(mpi, handle);
    if (handler) {
        handler->users++;
        handler->program_users++;
    }
    return handle;
}

void dp_mpi_record_failure(struct dp_mpi_call *call, int error_class, const char *format, ...)
{
    if (call->error != MPI_SUCCESS)
        return;
    call->error = error_class;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call->mpi->cause, sizeof call->mpi->cause, format, arguments);
    va_end(arguments);
}

static _Noreturn void end_job(const struct dp_mpi_call *call)
{
    const char *class_name = dp_mpi_class_name(call->error);
    if (class_name && call->error != MPI_SUCCESS)
        dp_abort(call->self, call->error, "%s: %s: %s", call->name, class_name, call->mpi->cause);
    dp_abort(call->self, MPI_ERR_UNKNOWN, "%s: error code %d: %s", call->name, call->error, call->mpi->cause);
}

/* Since MPI 4.0, a failure that concerns no communicator is MPI_COMM_SELF's. Older programs expect it at
 * MPI_COMM_WORLD, and never choose a handler for the other. */
static const struct dp_mpi_comm *hearer_of(const struct dp_mpi_call *call)
{
    if (call->comm)
        return call->comm;
    return call->mpi->has_alone_errhandler ? call->mpi->alone : call->mpi->world;
}

int dp_mpi_raise(const struct dp_mpi_call *call)
{
    const struct dp_mpi_comm *comm = hearer_of(call);
    if (comm && comm->errhandler == MPI_ERRORS_RETURN)
        return call->error;
    const struct errhandler *handler = comm ? find(call->mpi, comm->errhandler) : NULL;
    if (!handler)
        end_job(call);

    MPI_Comm handle = comm->handle;
    int code = call->error;
    handler->function(&handle, &code);
    return call->error;
}

static int create(struct dp_mpi_call call, MPI_Comm_errhandler_function *function, MPI_Errhandler *errhandler)
{
    if (!function) {
        dp_mpi_fail(&call, MPI_ERR_ARG, "the function is a null pointer");
    } else if (dp_mpi_pointer(&call, errhandler, "errhandler")) {
        struct errhandler *handler = DP_NEW(&call.self->heap, struct errhandler);
        handler->function = function;
        *errhandler =
            hand_out(call.mpi, (MPI_Errhandler)dp_mpi_handle_new(call.mpi, DP_MPI_ERRHANDLER, handler));
    }
    return dp_mpi_return(&call);
}

static int set(struct dp_mpi_call call, MPI_Comm comm, MPI_Errhandler errhandler)
{
    if (dp_mpi_comm(&call, comm) && check_errhandler(&call, errhandler)) {
        dp_mpi_errhandler_retain(call.mpi, errhandler);
        dp_mpi_errhandler_release(call.mpi, call.comm->errhandler);
        call.comm->errhandler = errhandler;
        call.mpi->has_alone_errhandler |= comm == MPI_COMM_SELF;
    }
    return dp_mpi_return(&call);
}

static int get(struct dp_mpi_call call, MPI_Comm comm, MPI_Errhandler *errhandler)
{
    if (dp_mpi_comm(&call, comm) && dp_mpi_pointer(&call, errhandler, "errhandler"))
        *errhandler = hand_out(call.mpi, call.comm->errhandler);
    return dp_mpi_return(&call);
}

int PMPI_Comm_create_errhandler(MPI_Comm_errhandler_function *comm_errhandler_fn, MPI_Errhandler *errhandler)
{
    return create(DP_MPI_CALL(Comm_create_errhandler), comm_errhandler_fn, errhandler);
}
DP_MPI_ALIAS(Comm_create_errhandler);

int PMPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler)
{
    return set(DP_MPI_CALL(Comm_set_errhandler), comm, errhandler);
}
DP_MPI_ALIAS(Comm_set_errhandler);

int PMPI_Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler *errhandler)
{
    return get(DP_MPI_CALL(Comm_get_errhandler), comm, errhandler);
}
DP_MPI_ALIAS(Comm_get_errhandler);

int PMPI_Errhandler_create(MPI_Handler_function *function, MPI_Errhandler *errhandler)
{
    return create(DP_MPI_CALL(Errhandler_create), function, errhandler);
}
DP_MPI_ALIAS(Errhandler_create);

int PMPI_Errhandler_set(MPI_Comm comm, MPI_Errhandler errhandler)
{
    return set(DP_MPI_CALL(Errhandler_set), comm, errhandler);
}
DP_MPI_ALIAS(Errhandler_set);

int PMPI_Errhandler_get(MPI_Comm comm, MPI_Errhandler *errhandler)
{
    return get(DP_MPI_CALL(Errhandler_get), comm, errhandler);
}
DP_MPI_ALIAS(Errhandler_get);

int PMPI_Comm_call_errhandler(MPI_Comm comm, int errorcode)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_call_errhandler);
    if (!dp_mpi_comm(&call, comm))
        return dp_mpi_return(&call);
    dp_mpi_fail(&call, errorcode, "raised by the program");
    dp_mpi_raise(&call);
    return MPI_SUCCESS;
}
DP_MPI_ALIAS(Comm_call_errhandler);

int PMPI_Errhandler_free(MPI_Errhandler *errhandler)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Errhandler_free);
    if (!dp_mpi_pointer(&call, errhandler, "errhandler") || !check_errhandler(&call, *errhandler))
        return dp_mpi_return(&call);

    struct errhandler *handler = find(call.mpi, *errhandler);
    if (handler && handler->program_users == 0) {
        dp_mpi_fail(&call, MPI_ERR_ERRHANDLER, "the error handler was freed already");
        return dp_mpi_return(&call);
    }
    if (handler)
        handler->program_users--;
    dp_mpi_errhandler_release(call.mpi, *errhandler);
    *errhandler = MPI_ERRHANDLER_NULL;
    return MPI_SUCCESS;
}
DP_MPI_ALIAS(Errhandler_free);
