/* Communicators keep their messages apart, however they were made, and outlive MPI_Comm_free while in use. */
#include "support/require.h"

#include <string.h>

static int rank, size;

static int comparison(MPI_Comm one, MPI_Comm other)
{
    int result;
    MPI_Comm_compare(one, other, &result);
    return result;
}

/* All are congruent with the world. A message goes on each, and they are received in the opposite order. */
static void check_apart_and_free(int count, MPI_Comm *comms)
{
    MPI_Request sends[count];
    int sent[count];
    for (int i = 0; i < count; i++) {
        REQUIRE_EQUAL(comparison(comms[i], MPI_COMM_WORLD), MPI_CONGRUENT);
        sent[i] = i;
        MPI_Isend(&sent[i], 1, MPI_INT, (rank + 1) % size, 0, comms[i], &sends[i]);
    }
    for (int i = count - 1; i >= 0; i--) {
        int received;
        MPI_Recv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], MPI_STATUS_IGNORE);
        REQUIRE_EQUAL(received, i);
        MPI_Comm_free(&comms[i]);
        REQUIRE(comms[i] == MPI_COMM_NULL);
    }
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
}

static void ranks_with_different_pasts_agree(void)
{
    MPI_Comm comms[4], own;
    MPI_Group everyone;
    MPI_Comm_group(MPI_COMM_WORLD, &everyone);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
    for (int i = 0; i < rank % 3; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &own);
        MPI_Comm_free(&own);
    }
    MPI_Comm_split(comms[0], 0, 0, &comms[1]);
    MPI_Comm_create(comms[1], everyone, &comms[2]);
    MPI_Comm_dup_with_info(comms[2], MPI_INFO_NULL, &comms[3]);
    MPI_Group_free(&everyone);
    check_apart_and_free(4, comms);
}

/* Ranks start duplicates of two communicators in opposite orders, with a blocking one among them. */
static void duplicates_overlap(void)
{
    MPI_Comm comms[6];
    MPI_Request requests[3];
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    for (int turn = 0; turn < 2; turn++) {
        const int which = (rank + turn) % 2;
        MPI_Comm_idup(comms[which], &comms[2 + which], &requests[which]);
    }
    MPI_Comm_idup(comms[0], &comms[4], &requests[2]);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[5]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    check_apart_and_free(6, comms);
}

static void making_one_leaves_wildcard_receives_alone(void)
{
    int received = -1, is_done;
    MPI_Request request;
    MPI_Comm part;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &part);
    MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    REQUIRE(!is_done);
    MPI_Send(&rank, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE_EQUAL(received, rank);
    MPI_Comm_free(&part);
}

static void a_freed_one_finishes_its_work(void)
{
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    REQUIRE_EQUAL(comparison(reversed, MPI_COMM_WORLD), size > 1 ? MPI_SIMILAR : MPI_CONGRUENT);
    int received = -1;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, 0, reversed, &requests[0]);
    MPI_Issend(&rank, 1, MPI_INT, rank, 0, reversed, &requests[1]);
    MPI_Comm_free(&reversed);
    MPI_Waitall(2, requests, statuses);
    REQUIRE(received == size - 1 - rank && statuses[0].MPI_SOURCE == rank);
}

static void shared_memory_means_one_host(void)
{
    char(*names)[MPI_MAX_PROCESSOR_NAME] = calloc(size, sizeof *names);
    int length, neighbours = 0, later_neighbours = 0;
    MPI_Get_processor_name(names[rank], &length);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_CHAR, names, sizeof *names, MPI_CHAR, MPI_COMM_WORLD);
    for (int other = 0; other < size; other++) {
        neighbours += strcmp(names[other], names[rank]) == 0;
        later_neighbours += other > rank && strcmp(names[other], names[rank]) == 0;
    }
    free(names);

    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &host);
    REQUIRE_EQUAL(size_of(host), neighbours);
    REQUIRE_EQUAL(rank_in(host), later_neighbours);
    MPI_Comm_free(&host);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_UNDEFINED, 0, MPI_INFO_NULL, &host);
    REQUIRE(host == MPI_COMM_NULL);
}

static bool is_named(MPI_Comm comm, const char *expected)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm_get_name(comm, name, &length);
    return strcmp(name, expected) == 0 && length == (int)strlen(expected);
}

static void names_are_not_inherited(void)
{
    REQUIRE(is_named(MPI_COMM_WORLD, "MPI_COMM_WORLD") && is_named(MPI_COMM_SELF, "MPI_COMM_SELF"));
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    REQUIRE(!is_named(copy, "MPI_COMM_WORLD"));
    MPI_Comm_set_name(copy, "rows");
    REQUIRE(is_named(copy, "rows"));
    REQUIRE(MPI_Comm_f2c(MPI_Comm_c2f(copy)) == copy);
    MPI_Comm_free(&copy);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);
    size = size_of(MPI_COMM_WORLD);
    int is_inter;
    MPI_Comm_test_inter(MPI_COMM_WORLD, &is_inter);
    REQUIRE(!is_inter);
    REQUIRE_EQUAL(comparison(MPI_COMM_WORLD, MPI_COMM_WORLD), MPI_IDENT);
    REQUIRE_EQUAL(comparison(MPI_COMM_WORLD, MPI_COMM_SELF), size > 1 ? MPI_UNEQUAL : MPI_CONGRUENT);

    ranks_with_different_pasts_agree();
    duplicates_overlap();
    making_one_leaves_wildcard_receives_alone();
    a_freed_one_finishes_its_work();
    shared_memory_means_one_host();
    names_are_not_inherited();
    return finish();
}
