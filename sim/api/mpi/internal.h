/* What the files of the MPI front share. A call has this shape:
 *
 *     int PMPI_Comm_rank(MPI_Comm comm, int *rank)
 *     {
 *         struct dp_mpi_call call = DP_MPI_CALL(Comm_rank);
 *         if (dp_mpi_comm(&call, comm) && dp_mpi_pointer(&call, rank, "rank"))
 *             *rank = call.comm->team->rank;
 *         return dp_mpi_return(&call);
 *     }
 *     DP_MPI_ALIAS(Comm_rank);
 *
 * Each check is true if the argument is good, and otherwise records the failure in `call`. */
#pragma once

#include "message/collective.h"

#include <mpi.h>

/* MPI_X as a weak alias of PMPI_X, so that a profiling library can stand in for it. */
#define DP_MPI_ALIAS(name) \
    extern __typeof__(PMPI_##name) MPI_##name __attribute__((weak, alias("PMPI_" #name)))

enum dp_mpi_kind {
    DP_MPI_COMM,
    DP_MPI_GROUP,
    DP_MPI_DATATYPE,
    DP_MPI_OP,
    DP_MPI_REQUEST,
    DP_MPI_MESSAGE,
    DP_MPI_INFO,
    DP_MPI_ERRHANDLER,
    DP_MPI_KEYVAL,
};

/* Handles are small integers that fit an int, never addresses, so that a stale or stray one is caught. */
uintptr_t dp_mpi_handle_new(struct dp_mpi *mpi, enum dp_mpi_kind kind, void *object);

/* Null unless `handle` is a living one of that kind from dp_mpi_handle_new. */
void *dp_mpi_handle_object(const struct dp_mpi *mpi, enum dp_mpi_kind kind, uintptr_t handle);

void dp_mpi_handle_free(struct dp_mpi *mpi, uintptr_t handle);

/* The attributes cached on a communicator or a datatype. All zero is none. */
struct dp_mpi_attributes {
    struct dp_mpi_attribute *newest;
};

struct dp_mpi_comm {
    MPI_Comm handle;
    struct dp_team *team;
    struct dp_mpi_attributes attributes;
};

/* A rank's MPI state. */
struct dp_mpi {
    struct dp_mpi_comm *world, *alone;
    struct dp_mpi_messaging *messaging; /* requests and the attached buffer; made on first use */
    struct dp_mpi_datatypes *datatypes; /* names and attributes of predefined types; made on first use */
};

/* One public call in progress. */
struct dp_mpi_call {
    struct dp_process *self;
    struct dp_mpi *mpi;
    struct dp_mpi_comm *comm; /* whose error handler hears of a failure; null for MPI_COMM_SELF's */
    int error;                /* the class of the first failure */
};

/* Ends the job, naming the call, unless MPI is initialised and not finalised. */
#define DP_MPI_CALL(name) dp_mpi_enter("MPI_" #name, __builtin_return_address(0))
struct dp_mpi_call dp_mpi_enter(const char *name, const void *call_site);

/* Records a failure of class `error_class`, unless the call has one already. Always false. */
bool dp_mpi_fail(struct dp_mpi_call *call, int error_class, const char *format, ...) DP_PRINTF(3);

/* What the call returns, after running the error handler if it failed. */
int dp_mpi_return(struct dp_mpi_call *call);

/* Sets call->comm. */
bool dp_mpi_comm(struct dp_mpi_call *call, MPI_Comm handle);

/* Keeps a communicator, and its team, usable past MPI_Comm_free. */
void dp_mpi_comm_retain(struct dp_mpi_comm *comm);
void dp_mpi_comm_release(struct dp_mpi_comm *comm);

/* MPI_ERR_ARG if it is null. */
bool dp_mpi_pointer(struct dp_mpi_call *call, const void *pointer, const char *name);

/* A committed type. */
bool dp_mpi_type(struct dp_mpi_call *call, MPI_Datatype handle, const struct dp_type **type);

/* Checks the address, the count and the type. MPI_IN_PLACE is refused. */
bool dp_mpi_buffer(struct dp_mpi_call *call, const void *base, MPI_Count count, MPI_Datatype type,
                   struct dp_buffer *buffer);

/* An operator that is defined on `type`. */
bool dp_mpi_operator(struct dp_mpi_call *call, MPI_Op handle, MPI_Datatype type, struct dp_operator *op);

/* Hands a started collective on call->comm over to a new request. */
MPI_Request dp_mpi_collective_request(struct dp_mpi_call *call, struct dp_collective *collective);

/* The byte count that a status keeps in its private part. */
size_t dp_mpi_status_size(const MPI_Status *status);
void dp_mpi_status_set_size(MPI_Status *status, size_t size);

/* Run the attributes' callbacks. `kind` is DP_MPI_COMM or DP_MPI_DATATYPE, and `owner` the handle that holds
 * `from` or `attributes`. */
bool dp_mpi_attributes_copy(struct dp_mpi_call *call, enum dp_mpi_kind kind, void *owner,
                            const struct dp_mpi_attributes *from, struct dp_mpi_attributes *to);
bool dp_mpi_attributes_clear(struct dp_mpi_call *call, enum dp_mpi_kind kind, void *owner,
                             struct dp_mpi_attributes *attributes);

/* For MPI_Finalize: sends what is buffered or was freed while still under way. */
void dp_mpi_messaging_drain(struct dp_mpi_call *call);
