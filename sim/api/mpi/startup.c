/* Starting and ending MPI in a rank. */
#include "api/mpi/core.h"

#include <stdlib.h>

static enum dp_mpi_stage current_stage(void)
{
    return dp_self && dp_self->mpi ? dp_self->mpi->stage : DP_MPI_UNSTARTED;
}

static struct dp_process *running_rank(const char *name)
{
    if (!dp_self) {
        dp_say("%s was called outside a job: before the program started, or in one that does not link "
               "libmpi_abi directly, as doppelcc would",
               name);
        exit(DP_EXIT_USAGE);
    }
    return dp_self;
}

void dp_mpi_refuse_entry(const char *name)
{
    dp_abort(running_rank(name), MPI_ERR_OTHER, "%s: MPI_ERR_OTHER: called %s", name,
             current_stage() == DP_MPI_UNSTARTED ? "before MPI_Init" : "after MPI_Finalize");
}

struct dp_mpi_call dp_mpi_enter_anytime(const char *name, const void *call_site)
{
    struct dp_process *self = running_rank(name);
    if (!self->mpi) {
        self->mpi = DP_NEW(&self->heap, struct dp_mpi);
        self->mpi->self = self;
        self->mpi->last_error_code = MPI_ERR_LASTCODE;
    }
    dp_enter_call(self, name, call_site);
    return (struct dp_mpi_call){.self = self, .mpi = self->mpi, .name = name};
}

static bool start(struct dp_mpi_call *call, int thread_level)
{
    struct dp_mpi *mpi = call->mpi;
    if (mpi->stage != DP_MPI_UNSTARTED)
        return dp_mpi_fail(call, MPI_ERR_OTHER, "MPI can be initialised only once");
    dp_endpoint_join(call->self);
    mpi->world = dp_mpi_comm_predefined(dp_comm_world(call->self), MPI_COMM_WORLD, "MPI_COMM_WORLD");
    mpi->alone = dp_mpi_comm_predefined(dp_comm_alone(call->self), MPI_COMM_SELF, "MPI_COMM_SELF");
    mpi->empty_group = dp_group_of_list(&call->self->heap, 0, NULL);
    mpi->allocations.heap = &call->self->heap;
    mpi->thread_level = thread_level;
    mpi->main_thread = pthread_self();
    mpi->stage = DP_MPI_RUNNING;
    return true;
}

int PMPI_Init(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Init);
    start(&call, MPI_THREAD_SINGLE);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Init);

/* A rank's state needs no particular thread, but nothing locks it, so MPI_THREAD_MULTIPLE is
 * never granted. */
static int level_for(int required)
{
    if (required <= MPI_THREAD_SINGLE)
        return MPI_THREAD_SINGLE;
    return required <= MPI_THREAD_FUNNELED ? MPI_THREAD_FUNNELED : MPI_THREAD_SERIALIZED;
}

int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    (void)argc, (void)argv;
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Init_thread);
    if (start(&call, level_for(required)) && provided)
        *provided = call.mpi->thread_level;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Init_thread);

int PMPI_Finalize(void)
{
    struct dp_mpi_call call = DP_MPI_CALL(Finalize);
    struct dp_mpi *mpi = call.mpi;

    /* Libraries learn of the end through these callbacks, and may still use all of MPI in them. */
    dp_mpi_attributes_clear(&call, DP_MPI_COMM, MPI_COMM_SELF, &mpi->alone->attributes);
    dp_mpi_attributes_clear(&call, DP_MPI_COMM, MPI_COMM_WORLD, &mpi->world->attributes);
    DP_ENTER(call.self, call.name);
    dp_mpi_messaging_drain(&call);
    const int error = dp_mpi_return(&call);

    dp_endpoint_leave(call.self);
    mpi->world = mpi->alone = NULL;
    mpi->stage = DP_MPI_FINALIZED;
    return error;
}
DP_MPI_ALIAS(Finalize);

int PMPI_Abort(MPI_Comm comm, int errorcode)
{
    (void)comm;
    const struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Abort);
    dp_abort(call.self, errorcode, "MPI_Abort was called with code %d", errorcode);
}
DP_MPI_ALIAS(Abort);

/* Any thread may ask these two, even from a library's constructor, so success touches no state. */
int PMPI_Initialized(int *flag)
{
    if (!flag) {
        struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Initialized);
        return dp_mpi_answer(&call, flag, "flag", false);
    }
    *flag = current_stage() != DP_MPI_UNSTARTED;
    return MPI_SUCCESS;
}
DP_MPI_ALIAS(Initialized);

int PMPI_Finalized(int *flag)
{
    if (!flag) {
        struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Finalized);
        return dp_mpi_answer(&call, flag, "flag", false);
    }
    *flag = current_stage() == DP_MPI_FINALIZED;
    return MPI_SUCCESS;
}
DP_MPI_ALIAS(Finalized);

int PMPI_Query_thread(int *provided)
{
    struct dp_mpi_call call = DP_MPI_CALL(Query_thread);
    return dp_mpi_answer(&call, provided, "provided", call.mpi->thread_level);
}
DP_MPI_ALIAS(Query_thread);

int PMPI_Is_thread_main(int *flag)
{
    struct dp_mpi_call call = DP_MPI_CALL(Is_thread_main);
    return dp_mpi_answer(&call, flag, "flag", pthread_equal(pthread_self(), call.mpi->main_thread) != 0);
}
DP_MPI_ALIAS(Is_thread_main);
