/* Waiting, testing, cancelling and generalized requests. With the argument "recall" it also insists that an
 * unmatched send can be cancelled, which other implementations have given up. */
#include "messaging_rig.h"

enum { UNTOUCHED = 12345 };

static int is_empty(const MPI_Status *status)
{
    return status_is(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
}

static void nothing_is_active(void)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    int flag, index, count, indices[2];
    MPI_Recv_init(NULL, 0, MPI_BYTE, partner(), 0, WORLD, &requests[1]);
    for (int i = 0; i < 2; i++) {
        memset(statuses, 1, sizeof statuses);
        MPI_Wait(&requests[i], &statuses[0]);
        MPI_Test(&requests[i], &flag, &statuses[1]);
        EXPECT(flag && is_empty(&statuses[0]) && is_empty(&statuses[1]));
    }
    memset(statuses, 1, sizeof statuses);
    MPI_Waitall(2, requests, statuses);
    EXPECT(is_empty(&statuses[0]) && is_empty(&statuses[1]));
    MPI_Testall(2, requests, &flag, statuses);
    EXPECT(flag);
    MPI_Waitany(2, requests, &index, statuses);
    EXPECT(index == MPI_UNDEFINED && is_empty(statuses));
    MPI_Testany(2, requests, &index, &flag, statuses);
    EXPECT(flag && index == MPI_UNDEFINED);
    MPI_Waitsome(2, requests, &count, indices, statuses);
    EXPECT(count == MPI_UNDEFINED);
    MPI_Testsome(0, requests, &count, indices, statuses);
    EXPECT(count == MPI_UNDEFINED);
    MPI_Request_get_status(MPI_REQUEST_NULL, &flag, statuses);
    EXPECT(flag && is_empty(statuses) && requests[1] != MPI_REQUEST_NULL);
    MPI_Request_free(&requests[1]);
}

/* Lets the partner's receive with this tag complete, and no later one before the next call. */
static void release(int tag)
{
    MPI_Barrier(WORLD);
    MPI_Send(NULL, 0, MPI_BYTE, partner(), tag, WORLD);
}

static void one_at_a_time(void)
{
    enum { COUNT = 7 };
    MPI_Request requests[COUNT];
    MPI_Status statuses[COUNT];
    int flag, index, count, indices[COUNT];
    for (int tag = 0; tag < COUNT; tag++)
        MPI_Irecv(NULL, 0, MPI_BYTE, partner(), tag, WORLD, &requests[tag]);
    MPI_Testany(COUNT, requests, &index, &flag, statuses);
    MPI_Testsome(COUNT, requests, &count, indices, statuses);
    EXPECT(!flag && index == MPI_UNDEFINED && count == 0);

    release(3);
    MPI_Waitany(COUNT, requests, &index, statuses);
    EXPECT(index == 3 && requests[3] == MPI_REQUEST_NULL && status_is(statuses, partner(), 3, 0));
    release(5);
    while (!flag)
        MPI_Testany(COUNT, requests, &index, &flag, statuses);
    EXPECT(index == 5 && status_is(statuses, partner(), 5, 0));
    release(1);
    while (count == 0)
        MPI_Testsome(COUNT, requests, &count, indices, statuses);
    EXPECT(count == 1 && indices[0] == 1 && status_is(statuses, partner(), 1, 0));

    release(2);
    release(6);
    for (flag = 0; !flag;)
        MPI_Request_get_status(requests[6], &flag, statuses);
    EXPECT(status_is(statuses, partner(), 6, 0));
    MPI_Testall(COUNT, requests, &flag, statuses);
    EXPECT(!flag && requests[2] != MPI_REQUEST_NULL && requests[6] != MPI_REQUEST_NULL);
    MPI_Waitsome(COUNT, requests, &count, indices, statuses);
    EXPECT(count == 2 && indices[0] == 2 && indices[1] == 6 && status_is(&statuses[1], partner(), 6, 0));

    release(4);
    statuses[0].MPI_ERROR = UNTOUCHED;
    MPI_Wait(&requests[4], statuses);
    EXPECT(statuses[0].MPI_ERROR == UNTOUCHED);
    release(0);
    while (!flag)
        MPI_Testall(COUNT, requests, &flag, statuses);
    EXPECT(requests[0] == MPI_REQUEST_NULL && status_is(statuses, partner(), 0, 0) && is_empty(&statuses[1]));
}

static int cancel(MPI_Request *request)
{
    MPI_Status status;
    int is_cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &is_cancelled);
    return is_cancelled;
}

static void cancelled_receives(void)
{
    MPI_Request request;
    int number = -1;
    MPI_Recv_init(&number, 1, MPI_INT, partner(), 0, WORLD, &request);
    MPI_Start(&request);
    EXPECT(cancel(&request) && number == -1);
    MPI_Start(&request);
    MPI_Barrier(WORLD);
    MPI_Ssend(&rank, 1, MPI_INT, partner(), 0, WORLD);
    MPI_Barrier(WORLD);
    EXPECT(!cancel(&request) && number == partner());
    MPI_Request_free(&request);
}

static void cancelled_sends(void)
{
    unsigned char *data = zeroed(LARGE);
    const int peers[] = {partner(), rank};
    for (int i = 0, is_there; i < COUNT_OF(peers); i++) {
        MPI_Request first, second;
        MPI_Message claimed;
        MPI_Issend(&rank, 1, MPI_INT, peers[i], 0, WORLD, &first);
        MPI_Isend(data, LARGE, MPI_BYTE, peers[i], 0, WORLD, &second);
        MPI_Mprobe(peers[i], 0, WORLD, &claimed, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
        MPI_Cancel(&first);
        EXPECT(cancel(&second));
        MPI_Barrier(WORLD);
        MPI_Iprobe(peers[i], 0, WORLD, &is_there, MPI_STATUS_IGNORE);
        int number;
        MPI_Mrecv(&number, 1, MPI_INT, &claimed, MPI_STATUS_IGNORE);
        EXPECT(!is_there && number == peers[i] && !cancel(&first));
    }
    free(data);
}

struct calls {
    int queries, frees, cancels, was_complete;
};

static int on_query(void *state, MPI_Status *status)
{
    struct calls *calls = state;
    calls->queries++;
    status->MPI_SOURCE = 7;
    status->MPI_TAG = 8;
    MPI_Status_set_cancelled(status, calls->cancels);
    return MPI_Status_set_elements(status, MPI_BYTE, 9);
}

static int on_free(void *state)
{
    ((struct calls *)state)->frees++;
    return MPI_SUCCESS;
}

static int on_cancel(void *state, int is_complete)
{
    struct calls *calls = state;
    calls->cancels++;
    calls->was_complete = is_complete;
    return MPI_SUCCESS;
}

static void generalized(void)
{
    struct calls calls = {0};
    MPI_Request request;
    MPI_Status status;
    int flag;
    MPI_Grequest_start(on_query, on_free, on_cancel, &calls, &request);
    MPI_Test(&request, &flag, &status);
    EXPECT(!flag && calls.queries == 0);
    MPI_Grequest_complete(request);
    MPI_Request_get_status(request, &flag, &status);
    EXPECT(flag && status_is(&status, 7, 8, 9) && calls.queries == 1 && calls.frees == 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(request == MPI_REQUEST_NULL && calls.queries == 2 && calls.frees == 1);

    MPI_Grequest_start(on_query, on_free, on_cancel, &calls, &request);
    MPI_Grequest_complete(request);
    EXPECT(cancel(&request) && calls.was_complete && calls.frees == 2);

    MPI_Grequest_start(on_query, on_free, on_cancel, &calls, &request);
    MPI_Request copy = request;
    MPI_Request_free(&request);
    MPI_Grequest_complete(copy);
    EXPECT(calls.queries == 3 && calls.frees == 3);
}

static void collectives_among_others(void)
{
    MPI_Request requests[3];
    int sum = 0, number = -1, index;
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD, &requests[0]);
    MPI_Irecv(&number, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[1]);
    MPI_Issend(&rank, 1, MPI_INT, partner(), 0, WORLD, &requests[2]);
    for (int i = 0; i < 3; i++)
        MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE);
    EXPECT(sum == size * (size - 1) / 2 && number == partner());
}

static void a_freed_receive_goes_on(void)
{
    static int number = -1;
    MPI_Request request;
    MPI_Irecv(&number, 1, MPI_INT, partner(), 0, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Send(&rank, 1, MPI_INT, partner(), 0, WORLD);
    MPI_Sendrecv(NULL, 0, MPI_INT, partner(), 0, NULL, 0, MPI_INT, partner(), 0, WORLD, MPI_STATUS_IGNORE);
    EXPECT(request == MPI_REQUEST_NULL && number == partner());
}

/* More than an entry point keeps on its stack. */
static void a_long_array_completes(void)
{
    enum { MANY = 300 };
    MPI_Request requests[2 * MANY];
    int sent[MANY], got[MANY], index;
    for (int i = 0; i < MANY; i++) {
        sent[i] = i;
        MPI_Irecv(&got[i], 1, MPI_INT, partner(), i, WORLD, &requests[i]);
        MPI_Isend(&sent[i], 1, MPI_INT, partner(), i, WORLD, &requests[MANY + i]);
    }
    MPI_Waitany(2 * MANY, requests, &index, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2 * MANY; i++)
        EXPECT((requests[i] == MPI_REQUEST_NULL) == (i == index));
    MPI_Waitall(2 * MANY, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MANY; i++)
        EXPECT(got[i] == i && requests[i] == MPI_REQUEST_NULL && requests[MANY + i] == MPI_REQUEST_NULL);
}

int main(int argc, char **argv)
{
    void (*const cases[])(void) = {
        nothing_is_active,        one_at_a_time,           cancelled_receives,    generalized,
        collectives_among_others, a_freed_receive_goes_on, a_long_array_completes};
    begin(&argc, &argv);
    run_in_turn(cases, COUNT_OF(cases));
    if (argc > 1 && strcmp(argv[1], "recall") == 0)
        cancelled_sends();
    return end();
}
