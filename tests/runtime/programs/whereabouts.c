/* Each rank says where it is, with which arguments, and which processors it may use. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, size, length, has_app, *app;
    char host[MPI_MAX_PROCESSOR_NAME];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app, &has_app);
    MPI_Get_processor_name(host, &length);
    printf("%d/%d app=%d on %s", rank, size, has_app ? *app : -1, host);
    for (int i = 1; i < argc; i++)
        printf(" <%s>", argv[i]);

    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    printf("\nrank %d may use %d:", rank, CPU_COUNT(&allowed));
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            printf(" %zu", cpu);
    printf("\n");
    fprintf(stderr, "hwloc is %s\n", dlopen("libhwloc.so.15", RTLD_LAZY | RTLD_NOLOAD) ? "loaded" : "absent");
    MPI_Finalize();
    return 0;
}
