/* Every way to send, receive and probe, each with a small message and a large one. */
#include "messaging_rig.h"

enum { TAG = 5, SIGNAL = 6 };

typedef int blocking_send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int request_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static int bytes;
static unsigned char *mine, *got;

static void expect_from(int source, const MPI_Status *status)
{
    EXPECT(status_is(status, source, TAG, bytes) && is_message(got, (unsigned)source, (size_t)bytes));
    memset(got, 0, (size_t)bytes);
}

/* Ready sends may start after it. */
static MPI_Request post_receive(void)
{
    MPI_Request request;
    MPI_Irecv(got, bytes, MPI_BYTE, partner(), TAG, WORLD, &request);
    MPI_Barrier(WORLD);
    return request;
}

static void finish_receive(MPI_Request *request)
{
    MPI_Status status = {0};
    MPI_Wait(request, &status);
    expect_from(partner(), &status);
}

static void *attach(int messages)
{
    const int room = messages * (bytes + MPI_BSEND_OVERHEAD);
    void *buffer = zeroed((size_t)room);
    MPI_Buffer_attach(buffer, room);
    return buffer;
}

static void detach(void *buffer, int messages)
{
    void *address;
    int room;
    MPI_Buffer_detach(&address, &room);
    EXPECT(address == buffer && room == messages * (bytes + MPI_BSEND_OVERHEAD));
    free(buffer);
}

static void every_mode(void)
{
    blocking_send *const blocking[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
    request_send *const immediate[] = {MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend};
    request_send *const persistent[] = {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init};
    void *buffer = attach(4);
    for (int mode = 0; mode < COUNT_OF(blocking); mode++) {
        MPI_Request send, receive = post_receive();
        blocking[mode](mine, bytes, MPI_BYTE, partner(), TAG, WORLD);
        finish_receive(&receive);

        receive = post_receive();
        immediate[mode](mine, bytes, MPI_BYTE, partner(), TAG, WORLD, &send);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        EXPECT(send == MPI_REQUEST_NULL);
        finish_receive(&receive);

        persistent[mode](mine, bytes, MPI_BYTE, partner(), TAG, WORLD, &send);
        MPI_Recv_init(got, bytes, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &receive);

        /* Open MPI 4.1 spoils a large buffered send that is started again. */
        const int starts = persistent[mode] == MPI_Bsend_init && bytes == LARGE ? 1 : 2;
        for (int i = 0; i < starts; i++) {
            MPI_Start(&receive);
            MPI_Barrier(WORLD);
            MPI_Startall(1, &send);
            MPI_Wait(&send, MPI_STATUS_IGNORE);
            finish_receive(&receive);
        }
        MPI_Request_free(&send);
        MPI_Request_free(&receive);
    }
    detach(buffer, 4);
}

static void synchronous_sends_wait_for_a_match(void)
{
    const int peers[] = {partner(), rank};
    for (int i = 0; i < COUNT_OF(peers); i++) {
        MPI_Request send;
        MPI_Status status = {0};
        int is_done;
        MPI_Issend(mine, bytes, MPI_BYTE, peers[i], TAG, WORLD, &send);
        MPI_Probe(peers[i], TAG, WORLD, &status);
        MPI_Barrier(WORLD);
        MPI_Test(&send, &is_done, MPI_STATUS_IGNORE);
        EXPECT(!is_done);
        MPI_Barrier(WORLD);
        MPI_Recv(got, bytes, MPI_BYTE, peers[i], TAG, WORLD, &status);
        expect_from(peers[i], &status);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
    }
}

static void buffered_sends_need_no_receive(void)
{
    void *buffer = attach(3);
    for (int i = 0; i < 3; i++) {
        unsigned char *data = message_named((unsigned)rank, (size_t)bytes);
        MPI_Bsend(data, bytes, MPI_BYTE, partner(), TAG, WORLD);
        memset(data, 0, (size_t)bytes);
        free(data);
    }
    for (int i = 0; i < 3; i++) {
        MPI_Request receive = post_receive();
        finish_receive(&receive);
    }
    detach(buffer, 3);
}

static void exchanges(void)
{
    const int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    MPI_Status status = {0};
    MPI_Sendrecv(mine, bytes, MPI_BYTE, next, TAG, got, bytes, MPI_BYTE, previous, TAG, WORLD, &status);
    expect_from(previous, &status);
    MPI_Sendrecv(mine, bytes, MPI_BYTE, rank, TAG, got, bytes, MPI_BYTE, rank, TAG, WORLD, &status);
    expect_from(rank, &status);
    memcpy(got, mine, (size_t)bytes);
    MPI_Sendrecv_replace(got, bytes, MPI_BYTE, next, TAG, previous, MPI_ANY_TAG, WORLD, &status);
    expect_from(previous, &status);
#if MPI_VERSION >= 4
    MPI_Request request;
    MPI_Isendrecv(mine, bytes, MPI_BYTE, next, TAG, got, bytes, MPI_BYTE, previous, TAG, WORLD, &request);
    MPI_Wait(&request, &status);
    expect_from(previous, &status);
    memcpy(got, mine, (size_t)bytes);
    MPI_Isendrecv_replace(got, bytes, MPI_BYTE, next, TAG, previous, TAG, WORLD, &request);
    for (int is_done = 0; !is_done;)
        MPI_Test(&request, &is_done, &status);
    expect_from(previous, &status);
#endif
}

static void probes(void)
{
    MPI_Request sends[2], receive;
    MPI_Message first, second;
    MPI_Status status = {0};
    int is_there;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &is_there, &status);
    EXPECT(!is_there);
    MPI_Barrier(WORLD);
    MPI_Isend(mine, bytes, MPI_BYTE, partner(), TAG, WORLD, &sends[0]);
    MPI_Isend(NULL, 0, MPI_BYTE, partner(), SIGNAL, WORLD, &sends[1]);
    while (!is_there)
        MPI_Iprobe(MPI_ANY_SOURCE, SIGNAL, WORLD, &is_there, &status);
    EXPECT(status_is(&status, partner(), SIGNAL, 0));
    MPI_Probe(partner(), MPI_ANY_TAG, WORLD, &status);
    EXPECT(status_is(&status, partner(), TAG, bytes));

    MPI_Mprobe(partner(), MPI_ANY_TAG, WORLD, &first, &status);
    EXPECT(status_is(&status, partner(), TAG, bytes));
    MPI_Improbe(partner(), MPI_ANY_TAG, WORLD, &is_there, &second, &status);
    EXPECT(is_there && status_is(&status, partner(), SIGNAL, 0));
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &is_there, &status);
    EXPECT(!is_there);
    MPI_Mrecv(NULL, 0, MPI_BYTE, &second, &status);
    MPI_Imrecv(got, bytes, MPI_BYTE, &first, &receive);
    EXPECT(status_is(&status, partner(), SIGNAL, 0) && first == MPI_MESSAGE_NULL &&
           second == MPI_MESSAGE_NULL);
    finish_receive(&receive);
    MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
}

static void expect_null(MPI_Status *status)
{
    EXPECT(status_is(status, MPI_PROC_NULL, MPI_ANY_TAG, 0) && got[0] == 0);
    *status = (MPI_Status){0};
}

static void the_null_process(void)
{
    MPI_Request request;
    MPI_Message message;
    MPI_Status status = {0};
    int is_there;
    MPI_Ssend(mine, bytes, MPI_BYTE, MPI_PROC_NULL, TAG, WORLD);
    MPI_Bsend(mine, bytes, MPI_BYTE, MPI_PROC_NULL, TAG, WORLD);
    MPI_Recv(got, bytes, MPI_BYTE, MPI_PROC_NULL, TAG, WORLD, &status);
    expect_null(&status);
    MPI_Sendrecv_replace(got, bytes, MPI_BYTE, MPI_PROC_NULL, TAG, MPI_PROC_NULL, TAG, WORLD, &status);
    expect_null(&status);
    MPI_Irecv(got, bytes, MPI_BYTE, MPI_PROC_NULL, TAG, WORLD, &request);
    MPI_Wait(&request, &status);
    expect_null(&status);
    MPI_Iprobe(MPI_PROC_NULL, TAG, WORLD, &is_there, &status);
    expect_null(&status);
    MPI_Mprobe(MPI_PROC_NULL, TAG, WORLD, &message, &status);
    expect_null(&status);
    EXPECT(is_there && message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(got, bytes, MPI_BYTE, &message, &status);
    expect_null(&status);
    EXPECT(message == MPI_MESSAGE_NULL);
}

static void a_request_outlives_its_communicator(void)
{
    MPI_Comm comm;
    MPI_Request send, receive;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Recv_init(got, bytes, MPI_BYTE, partner(), TAG, comm, &receive);
    MPI_Isend(mine, bytes, MPI_BYTE, partner(), TAG, comm, &send);
    MPI_Comm_free(&comm);
    MPI_Start(&receive);
    finish_receive(&receive);
    MPI_Request_free(&receive);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
}

/* The leader goes straight on to MPI_Finalize, which has to deliver both. */
static void leave_sends_behind(void)
{
    static unsigned char data[LARGE], buffer[LARGE + MPI_BSEND_OVERHEAD];
    MPI_Request request;
    MPI_Status status = {0};
    memcpy(data, mine, LARGE);
    if (leads()) {
        MPI_Buffer_attach(buffer, sizeof buffer);
        MPI_Bsend(data, LARGE, MPI_BYTE, partner(), TAG, WORLD);
        MPI_Isend(data, LARGE, MPI_BYTE, partner(), TAG, WORLD, &request);
        MPI_Request_free(&request);
    }
    for (int i = 0; i < 2 && !leads(); i++) {
        MPI_Recv(got, LARGE, MPI_BYTE, partner(), TAG, WORLD, &status);
        expect_from(partner(), &status);
    }
}

int main(int argc, char **argv)
{
    void (*const cases[])(void) = {every_mode,
                                   synchronous_sends_wait_for_a_match,
                                   buffered_sends_need_no_receive,
                                   exchanges,
                                   probes,
                                   the_null_process,
                                   a_request_outlives_its_communicator};
    begin(&argc, &argv);
    mine = message_named((unsigned)rank, LARGE);
    got = zeroed(LARGE);
    bytes = 24;
    run_in_turn(cases, COUNT_OF(cases));
    bytes = LARGE;
    run_in_turn(cases, COUNT_OF(cases));
    leave_sends_behind();
    free(mine);
    free(got);
    return end();
}
