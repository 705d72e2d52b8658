/* What the files of the MPI front share. A call has this shape:
 *
 *     int PMPI_Comm_rank(MPI_Comm comm, int *rank)
 *     {
 *         struct dp_mpi_call call = DP_MPI_CALL(Comm_rank);
 *         if (dp_mpi_comm(&call, comm) && dp_mpi_pointer(&call, rank, "rank"))
 *             *rank = call.comm->communicator->rank;
 *         return dp_mpi_return(&call);
 *     }
 *     DP_MPI_ALIAS(Comm_rank);
 *
 * Each check is true if the argument is good, and otherwise records the failure in `call`. */
#pragma once

#include "base/map.h"
#include "message/collective.h"

#include <mpi.h>
#include <pthread.h>
#include <string.h>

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

/* A handle is the index of a slot, and above it a count of the slot's uses. */
enum { DP_MPI_SLOT_BITS = 23, DP_MPI_SLOT_LIMIT = 1 << DP_MPI_SLOT_BITS };

struct dp_mpi_slot {
    void *object; /* null while the slot is free */
    uint32_t handle;
    union {
        enum dp_mpi_kind kind;
        uint32_t next_free;
    };
};

struct dp_mpi_handles {
    struct dp_mpi_slot *slots;
    uint32_t count, first_free; /* no slot is free if they are equal */
};

/* The attributes cached on a communicator or a datatype. All zero is none. */
struct dp_mpi_attributes {
    struct dp_mpi_attribute *newest;
    struct dp_map by_keyval;
};

struct dp_mpi_comm {
    MPI_Comm handle;
    struct dp_comm *communicator;
    struct dp_mpi_attributes attributes;
    MPI_Errhandler errhandler;
    struct dp_mpi_grid *grid; /* its Cartesian topology, or null */
    unsigned assertions;      /* a bit for each of the standard's hints that is true */
    int users;
};

enum dp_mpi_stage { DP_MPI_UNSTARTED, DP_MPI_RUNNING, DP_MPI_FINALIZED };

/* A rank's MPI state. */
struct dp_mpi {
    enum dp_mpi_stage stage;
    struct dp_process *self;
    struct dp_mpi_handles handles;
    struct dp_mpi_comm *world, *alone;  /* null unless MPI is running */
    struct dp_mpi_messaging *messaging; /* requests and the attached buffer; made on first use */
    struct dp_mpi_datatypes *datatypes; /* names and attributes of predefined types; made on first use */
    struct dp_mpi_info *environment;    /* MPI_INFO_ENV; made on first use */

    struct dp_group *empty_group;
    struct dp_map allocations; /* from each address that MPI_Alloc_mem gave to its block */
    int thread_level;
    pthread_t main_thread;

    bool has_alone_errhandler;             /* the program has chosen MPI_COMM_SELF's */
    int last_error_code;                   /* the value of MPI_LASTUSEDCODE */
    struct dp_mpi_added_code *added_codes; /* those above MPI_ERR_LASTCODE */
    char cause[256];                       /* of the latest failure */
};

void dp_mpi_add_slot(struct dp_mpi *mpi);

/* Handles are small integers that fit an int, never addresses, so that a stale or stray one is caught. */
static inline uintptr_t dp_mpi_handle_new(struct dp_mpi *mpi, enum dp_mpi_kind kind, void *object)
{
    struct dp_mpi_handles *handles = &mpi->handles;
    if (handles->first_free == handles->count)
        dp_mpi_add_slot(mpi);
    struct dp_mpi_slot *slot = &handles->slots[handles->first_free];
    handles->first_free = slot->next_free;

    /* The count of uses wraps round to 1, which keeps the handle a positive int and above the ABI's. */
    uint32_t handle = slot->handle + DP_MPI_SLOT_LIMIT;
    if (handle > INT32_MAX)
        handle = handle % DP_MPI_SLOT_LIMIT + DP_MPI_SLOT_LIMIT;
    *slot = (struct dp_mpi_slot){.object = object, .handle = handle, .kind = kind};
    return handle;
}

/* Null unless `handle` is a living one of that kind from dp_mpi_handle_new. */
static inline void *dp_mpi_handle_object(const struct dp_mpi *mpi, enum dp_mpi_kind kind, uintptr_t handle)
{
    const uintptr_t index = handle % DP_MPI_SLOT_LIMIT;
    if (index >= mpi->handles.count)
        return NULL;
    const struct dp_mpi_slot *slot = &mpi->handles.slots[index];
    return slot->handle == handle && slot->kind == kind ? slot->object : NULL;
}

static inline void dp_mpi_handle_free(struct dp_mpi *mpi, uintptr_t handle)
{
    struct dp_mpi_handles *handles = &mpi->handles;
    const uint32_t index = (uint32_t)(handle % DP_MPI_SLOT_LIMIT);
    DP_ASSERT(index < handles->count);
    struct dp_mpi_slot *slot = &handles->slots[index];
    DP_ASSERT(slot->object && slot->handle == handle);
    slot->object = NULL;
    slot->next_free = handles->first_free;
    handles->first_free = index;
}

/* One public call in progress. */
struct dp_mpi_call {
    struct dp_process *self;
    struct dp_mpi *mpi;
    struct dp_mpi_comm *comm; /* whose error handler hears of a failure; null for MPI_COMM_SELF's */
    const char *name;
    int error; /* the class of the first failure */
};

/* Ends the job, naming the call, unless MPI is initialised and not finalised. */
#define DP_MPI_CALL(name) dp_mpi_enter("MPI_" #name, __builtin_return_address(0))

/* For the calls that are legal before MPI_Init and after MPI_Finalize too. Handles work at any time. */
#define DP_MPI_ANYTIME_CALL(name) dp_mpi_enter_anytime("MPI_" #name, __builtin_return_address(0))

struct dp_mpi_call dp_mpi_enter_anytime(const char *name, const void *call_site);
_Noreturn void dp_mpi_refuse_entry(const char *name);

static inline struct dp_mpi_call dp_mpi_enter(const char *name, const void *call_site)
{
    struct dp_process *self = dp_self;
    if (!self || !self->mpi || self->mpi->stage != DP_MPI_RUNNING)
        dp_mpi_refuse_entry(name);
    dp_enter_call(self, name, call_site);
    return (struct dp_mpi_call){.self = self, .mpi = self->mpi, .name = name};
}

/* Records a failure of class `error_class`, unless the call has one already. Always false, and a macro so
 * that the compiler knows it. */
#define dp_mpi_fail(...) (dp_mpi_record_failure(__VA_ARGS__), dp_mpi_false())
__attribute__((cold, noinline)) void dp_mpi_record_failure(struct dp_mpi_call *call, int error_class,
                                                           const char *format, ...) DP_PRINTF(3);

/* Unlike a plain false, it draws no warning where the value goes unused. */
static inline bool dp_mpi_false(void)
{
    return false;
}

/* Runs the error handler of a call that has failed, and returns its error. */
__attribute__((cold, noinline)) int dp_mpi_raise(const struct dp_mpi_call *call);

/* What the call returns, after running the error handler if it failed. */
static inline int dp_mpi_return(const struct dp_mpi_call *call)
{
    dp_leave_call(call->self);
    return call->error == MPI_SUCCESS ? MPI_SUCCESS : dp_mpi_raise(call);
}

/* Null unless the handle names a communicator. */
static inline struct dp_mpi_comm *dp_mpi_find_comm(const struct dp_mpi *mpi, MPI_Comm handle)
{
    if (handle == MPI_COMM_WORLD)
        return mpi->world;
    return handle == MPI_COMM_SELF ? mpi->alone : dp_mpi_handle_object(mpi, DP_MPI_COMM, (uintptr_t)handle);
}

/* Sets call->comm. */
static inline bool dp_mpi_comm(struct dp_mpi_call *call, MPI_Comm handle)
{
    call->comm = dp_mpi_find_comm(call->mpi, handle);
    return call->comm || dp_mpi_fail(call, MPI_ERR_COMM, "the communicator is %s",
                                     handle == MPI_COMM_NULL ? "MPI_COMM_NULL" : "invalid or was freed");
}

/* Keeps a communicator, and its communicator, usable past MPI_Comm_free. */
static inline void dp_mpi_comm_retain(struct dp_mpi_comm *comm)
{
    comm->users++;
}

void dp_mpi_comm_destroy(struct dp_mpi_comm *comm);

static inline void dp_mpi_comm_release(struct dp_mpi_comm *comm)
{
    if (--comm->users == 0)
        dp_mpi_comm_destroy(comm);
}

/* MPI_ERR_ARG if it is null. */
static inline bool dp_mpi_pointer(struct dp_mpi_call *call, const void *pointer, const char *name)
{
    return pointer || dp_mpi_fail(call, MPI_ERR_ARG, "%s is a null pointer", name);
}

/* Copies as much of `text` as fits in `room` bytes, a NUL included, and returns the length copied. */
static inline int dp_mpi_copy_string(char *to, size_t room, const char *text)
{
    const size_t length = strnlen(text, room - 1);
    memcpy(to, text, length);
    to[length] = '\0';
    return (int)length;
}

/* A committed type. */
bool dp_mpi_type(struct dp_mpi_call *call, MPI_Datatype handle, const struct dp_type **type);

/* Checks the address, the count and the type. MPI_IN_PLACE is refused. */
bool dp_mpi_buffer(struct dp_mpi_call *call, const void *base, MPI_Count count, MPI_Datatype type,
                   struct dp_buffer *buffer);

/* An operator that is defined on `type`. */
bool dp_mpi_operator(struct dp_mpi_call *call, MPI_Op handle, MPI_Datatype type, struct dp_operator *op);

/* Hints, which may be MPI_INFO_NULL. */
bool dp_mpi_info(struct dp_mpi_call *call, MPI_Info handle);

/* The value of `key` in a checked handle, or "". */
const char *dp_mpi_hint(struct dp_mpi_call *call, MPI_Info handle, const char *key);

/* Takes the hints that a communicator keeps from a checked handle, and ignores the others. */
void dp_mpi_comm_take_hints(struct dp_mpi_call *call, struct dp_mpi_comm *comm, MPI_Info handle);

/* Hands a started collective on call->comm over to a new request. */
MPI_Request dp_mpi_collective_request(struct dp_mpi_call *call, struct dp_coll_schedule *collective);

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
