/* Makes COUNT of what its first argument names, uses each and gives them back. With a large count, a cost
 * that grows with its square runs into the test's time limit. */
#include "support/require.h"

#include <doppel/doppel.h>
#include <doppel/job.h>
#include <mpi.h>
#include <pvm3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, count;
static int *numbers;
static MPI_Request *requests;

static void attributes(void)
{
    for (int i = 0; i < count; i++) {
        MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &numbers[i], NULL);
        MPI_Comm_set_attr(MPI_COMM_WORLD, numbers[i], &numbers[i]);
    }
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    for (int i = 0; i < count; i++) {
        int *value, is_set;
        MPI_Comm_get_attr(copy, numbers[i], &value, &is_set);
        REQUIRE(is_set && value == &numbers[i]);
        MPI_Comm_delete_attr(copy, numbers[i]);
    }
}

static void info_keys(void)
{
    MPI_Info info, copy;
    char key[MPI_MAX_INFO_KEY], nth[MPI_MAX_INFO_KEY];
    MPI_Info_create(&info);
    for (int i = 0; i < count; i++) {
        snprintf(key, sizeof key, "key%d", i);
        MPI_Info_set(info, key, "value");
    }
    MPI_Info_dup(info, &copy);
    for (int i = 0; i < count; i++) {
        snprintf(key, sizeof key, "key%d", i);
        MPI_Info_get_nthkey(info, i, nth);
        REQUIRE(strcmp(key, nth) == 0);
        MPI_Info_get_nthkey(copy, 0, nth);
        REQUIRE(strcmp(key, nth) == 0);
        MPI_Info_delete(copy, key);
    }
}

static void communicators(void)
{
    MPI_Comm *comms = calloc((size_t)count, sizeof(MPI_Comm));
    for (int i = 0; i < count; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < count; i++) {
        MPI_Barrier(comms[i]);
        MPI_Comm_free(&comms[i]);
    }
    free(comms);
}

static void datatypes(void)
{
    MPI_Datatype *types = calloc((size_t)count, sizeof(MPI_Datatype));
    for (int i = 0; i < count; i++) {
        MPI_Type_create_resized(i ? types[i - 1] : MPI_INT, 0, 8, &types[i]);
        MPI_Type_commit(&types[i]);
    }
    for (int i = 0; i < count; i++)
        MPI_Type_free(&types[i]);
    free(types);
}

/* Rank 1 takes them against the order of their tags. */
static void receive_backwards(void)
{
    for (int i = count; i-- > 0;) {
        MPI_Recv(&numbers[i], 1, MPI_INT, MPI_ANY_SOURCE, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        REQUIRE(numbers[i] == i);
    }
}

static void send_all(int (*send)(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *))
{
    for (int i = 0; i < count; i++) {
        numbers[i] = i;
        send(&numbers[i], 1, MPI_INT, 1, i, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void unexpected(void)
{
    rank == 0 ? send_all(MPI_Isend) : receive_backwards();
}

static void synchronous(void)
{
    rank == 0 ? send_all(MPI_Issend) : receive_backwards();
}

static void buffered(void)
{
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    rank == 0 ? send_all(MPI_Ibsend) : receive_backwards();
}

static void post_backwards(void)
{
    for (int i = count; i-- > 0;)
        MPI_Irecv(&numbers[i], 1, MPI_INT, 0, i, MPI_COMM_WORLD, &requests[i]);
}

static void posted(void)
{
    if (rank == 1)
        post_backwards();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        send_all(MPI_Isend);
    } else {
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
        REQUIRE(numbers[count - 1] == count - 1);
    }
}

static void cancelled(void)
{
    for (int i = 0; i < count; i++)
        if (rank == 0)
            MPI_Issend(numbers, 1, MPI_INT, 1, i % 2, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Irecv(&numbers[i], 1, MPI_INT, 0, 2, MPI_COMM_WORLD, &requests[i]);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = count; i-- > 0;)
        MPI_Cancel(&requests[i]);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void collectives(void)
{
    for (int i = 0; i < count; i++) {
        numbers[i] = i;
        MPI_Iallreduce(MPI_IN_PLACE, &numbers[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    REQUIRE(numbers[count - 1] == 2 * (count - 1));
}

static void allocations(void)
{
    void **blocks = calloc((size_t)count, sizeof(void *));
    for (int i = 0; i < count; i++)
        MPI_Alloc_mem(8, MPI_INFO_NULL, &blocks[i]);
    for (int i = 0; i < count; i++)
        MPI_Free_mem(blocks[i]);
    free(blocks);
}

static void error_codes(void)
{
    for (int i = 0; i < count; i++) {
        MPI_Add_error_code(MPI_ERR_OTHER, &numbers[i]);
        MPI_Add_error_string(numbers[i], "mine");
    }
}

static void pvm_tags(void)
{
    const int self = pvm_mytid();
    for (int i = 0; i < count; i++) {
        pvm_initsend(PvmDataDefault);
        pvm_pkint(&i, 1, 1);
        pvm_send(self, i);
    }
    for (int i = count, number; i-- > 0;)
        REQUIRE(pvm_recv(-1, i) > 0 && pvm_upkint(&number, 1, 1) == 0 && number == i);
}

/* All of one type are taken past all of another. */
static void native_types(void)
{
    doppel_type *types[] = {doppel_declare("early", 1, "int", sizeof(int)),
                            doppel_declare("late", 1, "int", sizeof(int))};
    doppel_socket *self = doppel_connect_task(rank);
    for (int i = 0; i < 2 * count; i++)
        REQUIRE(doppel_send(self, types[i / count], &i) == 0);
    for (int i = count; i < 3 * count; i++) {
        struct doppel_message *message;
        REQUIRE(doppel_receive(types[i / count % 2], NULL, 10, &message) == 0);
        REQUIRE(*(int *)message->payload == i % (2 * count));
        doppel_release(message);
    }
}

static void note_timer(void *number)
{
    static int last = -1;
    REQUIRE(*(int *)number > last);
    last = *(int *)number;
}

static void timers(void)
{
    for (int i = 0; i < count; i++)
        numbers[i] = doppel_add_timer(1e6 - i, 0, note_timer, NULL);
    int order[] = {2, 0, 1};
    for (int i = 0; i < 3; i++)
        doppel_add_timer(0.02 * order[i], 0, note_timer, &order[i]);
    for (int i = 0; i < 3; i++)
        REQUIRE(doppel_handle(10) == 0);
    for (int i = 0; i < count; i++)
        REQUIRE(doppel_remove_timer(numbers[i]) == 0);
}

static void keys(void)
{
    for (int i = 0, value; i < count; i++) {
        char key[16];
        snprintf(key, sizeof key, "key%d", i);
        REQUIRE(doppel_put_key(key, &i, sizeof i) == 0);
        REQUIRE(doppel_get_key(rank, key, &value, sizeof value) == sizeof value && value == i);
    }
}

static void characters(void)
{
    for (int i = 0; i < count; i++) {
        putchar('.');
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*make)(void);
    } kinds[] = {{"attributes", attributes},
                 {"info-keys", info_keys},
                 {"communicators", communicators},
                 {"datatypes", datatypes},
                 {"unexpected", unexpected},
                 {"synchronous", synchronous},
                 {"buffered", buffered},
                 {"posted", posted},
                 {"cancelled", cancelled},
                 {"collectives", collectives},
                 {"allocations", allocations},
                 {"error-codes", error_codes},
                 {"pvm-tags", pvm_tags},
                 {"native-types", native_types},
                 {"timers", timers},
                 {"keys", keys},
                 {"characters", characters}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    REQUIRE(argc == 3);
    count = (int)strtol(argv[2], NULL, 10);
    numbers = calloc((size_t)count, sizeof *numbers);
    requests = calloc((size_t)count, sizeof(MPI_Request));
    size_t kind = 0;
    while (strcmp(kinds[kind].name, argv[1]) != 0)
        REQUIRE(++kind < sizeof kinds / sizeof *kinds);
    kinds[kind].make();
    MPI_Finalize();
    free(numbers);
    free(requests);
    return 0;
}
