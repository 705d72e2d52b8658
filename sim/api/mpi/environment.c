/* Versions, the clock, the host's name and memory. */
#include "api/mpi/core.h"
#include "base/arch/arch.h"

#include <stdlib.h>

/* Like MPI_Initialized, these touch no state unless they fail. */
static int answer_version(const char *name, int *major, int *minor, int major_value, int minor_value)
{
    if (!major || !minor) {
        struct dp_mpi_call call = dp_mpi_enter_anytime(name, NULL);
        return dp_mpi_answer(&call, NULL, "a part of the version", 0);
    }
    *major = major_value;
    *minor = minor_value;
    return MPI_SUCCESS;
}

int PMPI_Get_version(int *version, int *subversion)
{
    return answer_version("MPI_Get_version", version, subversion, MPI_VERSION, MPI_SUBVERSION);
}
DP_MPI_ALIAS(Get_version);

int PMPI_Abi_get_version(int *abi_major, int *abi_minor)
{
    return answer_version("MPI_Abi_get_version", abi_major, abi_minor, MPI_ABI_VERSION, MPI_ABI_SUBVERSION);
}
DP_MPI_ALIAS(Abi_get_version);

int PMPI_Get_library_version(char *version, int *resultlen)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Get_library_version);
    return dp_mpi_answer_string(&call, version, MPI_MAX_LIBRARY_VERSION_STRING, resultlen,
                                "Doppel " DOPPEL_VERSION
                                ", a subset of MPI behind the standard ABI of MPI 5.0");
}
DP_MPI_ALIAS(Get_library_version);

int PMPI_Get_processor_name(char *name, int *resultlen)
{
    struct dp_mpi_call call = DP_MPI_CALL(Get_processor_name);
    return dp_mpi_answer_string(&call, name, MPI_MAX_PROCESSOR_NAME, resultlen,
                                call.self->job->node_names[call.self->node]);
}
DP_MPI_ALIAS(Get_processor_name);

/* Programs read the clock from any thread and at any time, so this is no call on MPI's state. Before the job
 * starts, the job's clock stands at zero. */
double PMPI_Wtime(void)
{
    struct dp_process *self = dp_self;
    return self ? self->realm->read_clock(self) : 0;
}
DP_MPI_ALIAS(Wtime);

double PMPI_Wtick(void)
{
    return 1e-9;
}
DP_MPI_ALIAS(Wtick);

/* It exists for profiling libraries to replace. */
int PMPI_Pcontrol(int level, ...)
{
    (void)level;
    return MPI_SUCCESS;
}
DP_MPI_ALIAS(Pcontrol);

/* A cache line, unless the program asks for a greater power of two. */
static size_t alignment_for(struct dp_mpi_call *call, MPI_Info info)
{
    const long wanted = strtol(dp_mpi_hint(call, info, "mpi_minimum_memory_alignment"), NULL, 10);
    return wanted > DP_CACHE_LINE && (wanted & (wanted - 1)) == 0 ? (size_t)wanted : DP_CACHE_LINE;
}

static bool allocate(struct dp_mpi_call *call, MPI_Aint size, size_t alignment, void *result)
{
    if (size < 0)
        return dp_mpi_fail(call, MPI_ERR_ARG, "the size is %td", size);
    char *block = dp_try_alloc(&call->self->heap, (size_t)size + alignment);
    if (!block)
        return dp_mpi_fail(call, MPI_ERR_NO_MEM, "there is no memory for %td bytes", size);
    void *base = block + (-(uintptr_t)block & (alignment - 1));
    dp_map_put(&call->mpi->allocations, (uintptr_t)base, block);
    memcpy(result, &base, sizeof base);
    return true;
}

int PMPI_Alloc_mem(MPI_Aint size, MPI_Info info, void *baseptr)
{
    struct dp_mpi_call call = DP_MPI_CALL(Alloc_mem);
    if (dp_mpi_info(&call, info) && dp_mpi_pointer(&call, baseptr, "baseptr"))
        allocate(&call, size, alignment_for(&call, info), baseptr);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Alloc_mem);

int PMPI_Free_mem(void *base)
{
    struct dp_mpi_call call = DP_MPI_CALL(Free_mem);
    void *block = dp_map_remove(&call.mpi->allocations, (uintptr_t)base);
    if (base && !block)
        dp_mpi_fail(&call, MPI_ERR_BASE, "the address is not from MPI_Alloc_mem, or was freed already");
    dp_free(block);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Free_mem);
