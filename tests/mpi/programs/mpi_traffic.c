/* Random traffic between all ranks, checked against a model of matching: a receive takes the oldest message
 * of its sender that fits it. Every rank draws the same plan. Usage: mpi_traffic [SEED [ROUNDS]] */
#include "messaging_rig.h"

enum { MESSAGES = 48, TAGS = 3, COMMS = 2, BLOCK = 13, STRIDE = 16 };

/* Each is drawn give or take a byte: limits of the protocols, and of frames with and without
 * their headers. */
static const int thresholds[] = {1,    1,     9,     64,    64,    1000,  4064,   4096,
                                 8192, 16384, 32736, 32768, 65504, 65536, 131072, 262176};

struct message {
    int from, to, comm, tag, bytes;
    int is_synchronous, sends_gaps, receives_gaps;
    int is_taken;
};

/* A buffer that is either contiguous or has a gap after each block. */
struct buffer {
    unsigned char *memory;
    int bytes, has_gaps, count;
    MPI_Datatype type;
};

static MPI_Comm comms[COMMS];
static struct message plan[MESSAGES];
static uint64_t state;

static int draw(int bound)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (int)((state >> 33) % (uint64_t)bound);
}

static void draw_plan(void)
{
    const int favourite = draw(size);
    for (struct message *message = plan; message < plan + MESSAGES; message++) {
        message->from = draw(size);
        message->to = draw(2) ? favourite : draw(size);
        message->comm = draw(COMMS);
        message->tag = draw(TAGS);
        message->bytes = thresholds[draw(COUNT_OF(thresholds))];
        message->bytes += draw(3) - 1;
        message->is_synchronous = draw(5) == 0;
        message->sends_gaps = draw(4) == 0;
        message->receives_gaps = draw(4) == 0;
        message->is_taken = 0;
    }
}

/* The second communicator has the ranks in reverse. */
static int rank_in(int comm, int world_rank)
{
    return comm ? size - 1 - world_rank : world_rank;
}

static size_t place_in(const struct buffer *buffer, int byte)
{
    return (size_t)(buffer->has_gaps ? byte / BLOCK * STRIDE + byte % BLOCK : byte);
}

static struct buffer new_buffer(int bytes, int has_gaps)
{
    struct buffer buffer = {.bytes = bytes, .has_gaps = has_gaps, .count = bytes, .type = MPI_BYTE};
    buffer.memory = zeroed(place_in(&buffer, bytes));
    if (has_gaps) {
        MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_BYTE};
        MPI_Type_vector(bytes / BLOCK, BLOCK, STRIDE, MPI_BYTE, &parts[0]);
        MPI_Type_create_struct(2, (int[]){1, bytes % BLOCK}, (MPI_Aint[]){0, bytes / BLOCK * STRIDE}, parts,
                               &buffer.type);
        MPI_Type_commit(&buffer.type);
        MPI_Type_free(&parts[0]);
        buffer.count = 1;
    }
    return buffer;
}

/* A type may be freed while a request still uses it. */
static void drop_type(struct buffer *buffer)
{
    if (buffer->has_gaps)
        MPI_Type_free(&buffer->type);
}

static struct buffer start_send(int name, MPI_Request *request)
{
    const struct message *message = &plan[name];
    struct buffer buffer = new_buffer(message->bytes, message->sends_gaps);
    for (int i = 0; i < message->bytes; i++)
        buffer.memory[place_in(&buffer, i)] = byte_of((unsigned)name, (size_t)i);
    (message->is_synchronous ? MPI_Issend : MPI_Isend)(buffer.memory, buffer.count, buffer.type,
                                                       rank_in(message->comm, message->to), message->tag,
                                                       comms[message->comm], request);
    drop_type(&buffer);
    return buffer;
}

/* The model. */
static int take_oldest(int from, int to, int comm, int tag)
{
    for (int name = 0; name < MESSAGES; name++) {
        struct message *message = &plan[name];
        if (!message->is_taken && message->from == from && message->to == to && message->comm == comm &&
            (tag == MPI_ANY_TAG || message->tag == tag)) {
            message->is_taken = 1;
            return name;
        }
    }
    give_up(__FILE__, __LINE__, "the message was sent");
}

/* One of this rank's messages that the model has not given out, or null. */
static const struct message *some_message_left(unsigned *choice)
{
    *choice = *choice * 1103515245u + 12345u;
    for (unsigned i = 0; i < MESSAGES; i++) {
        const struct message *message = &plan[((*choice >> 16) + i) % MESSAGES];
        if (message->to == rank && !message->is_taken)
            return message;
    }
    return NULL;
}

/* The gaps, and the room beyond the message, must be untouched. */
static void check_and_free(struct buffer *buffer, int name, const MPI_Status *status)
{
    const struct message *message = &plan[name];
    EXPECT(status_is(status, rank_in(message->comm, message->from), message->tag, message->bytes));
    for (int i = 0; i < message->bytes; i++)
        buffer->memory[place_in(buffer, i)] ^= byte_of((unsigned)name, (size_t)i);
    for (size_t i = 0; i <= place_in(buffer, buffer->bytes); i++)
        EXPECT(buffer->memory[i] == 0);
    free(buffer->memory);
}

struct receives {
    int count, names[MESSAGES];
    struct buffer buffers[MESSAGES];
    MPI_Request requests[MESSAGES];
};

/* With the source given, the model knows the outcome whether a receive or its message comes first. */
static void post_receives(struct receives *receives, int most, unsigned *choice)
{
    for (const struct message *like; receives->count < most && (like = some_message_left(choice));) {
        const int tag = *choice >> 28 & 1 ? MPI_ANY_TAG : like->tag, i = receives->count++;
        const int name = receives->names[i] = take_oldest(like->from, rank, like->comm, tag);
        struct buffer *buffer = &receives->buffers[i];
        *buffer = new_buffer(plan[name].bytes + name % 3, plan[name].receives_gaps);
        MPI_Irecv(buffer->memory, buffer->count, buffer->type, rank_in(like->comm, like->from), tag,
                  comms[like->comm], &receives->requests[i]);
        drop_type(buffer);
    }
}

/* With any source, it knows the outcome once it is told who won. */
static void receive_from_anyone(unsigned *choice)
{
    for (const struct message *like; (like = some_message_left(choice));) {
        const int tag = *choice >> 28 & 1 ? MPI_ANY_TAG : like->tag;
        struct buffer buffer = new_buffer(LARGE, like->receives_gaps);
        MPI_Status status;
        if (*choice >> 29 & 1) {
            MPI_Recv(buffer.memory, buffer.count, buffer.type, MPI_ANY_SOURCE, tag, comms[like->comm],
                     &status);
        } else {
            MPI_Message claimed;
            MPI_Mprobe(MPI_ANY_SOURCE, tag, comms[like->comm], &claimed, MPI_STATUS_IGNORE);
            MPI_Mrecv(buffer.memory, buffer.count, buffer.type, &claimed, &status);
        }
        drop_type(&buffer);
        const int name = take_oldest(rank_in(like->comm, status.MPI_SOURCE), rank, like->comm, tag);
        buffer.bytes = plan[name].bytes + STRIDE;
        check_and_free(&buffer, name, &status);
    }
}

static void play_round(void)
{
    struct receives receives = {0};
    struct buffer sent[MESSAGES] = {{0}};
    MPI_Request sends[MESSAGES];
    MPI_Status statuses[MESSAGES];
    draw_plan();
    unsigned choice = (unsigned)(draw(1 << 30) + rank);
    const int early = draw(MESSAGES / 2), named = early + draw(MESSAGES / 2);

    post_receives(&receives, early, &choice);
    MPI_Barrier(WORLD);
    for (int name = 0; name < MESSAGES; name++) {
        sends[name] = MPI_REQUEST_NULL;
        if (plan[name].from == rank)
            sent[name] = start_send(name, &sends[name]);
    }
    if (draw(2))
        MPI_Barrier(WORLD);
    post_receives(&receives, named, &choice);
    receive_from_anyone(&choice);

    MPI_Waitall(receives.count, receives.requests, statuses);
    for (int i = 0; i < receives.count; i++)
        check_and_free(&receives.buffers[i], receives.names[i], &statuses[i]);
    MPI_Waitall(MESSAGES, sends, statuses);
    for (int name = 0; name < MESSAGES; name++)
        free(sent[name].memory);
}

/* A blocked sender may share the copying, so blocking sends take paths of their own. */
static void pass_round_the_ring(int bytes, int has_gaps)
{
    plan[0] = (struct message){.from = (rank + size - 1) % size, .bytes = bytes};
    unsigned char *data = message_named(0, (size_t)bytes);
    struct buffer buffer = new_buffer(bytes, has_gaps);
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(buffer.memory, buffer.count, buffer.type, plan[0].from, 0, WORLD, &request);
    MPI_Send(data, bytes, MPI_BYTE, (rank + 1) % size, 0, WORLD);
    free(data);
    MPI_Wait(&request, &status);
    drop_type(&buffer);
    check_and_free(&buffer, 0, &status);
}

int main(int argc, char **argv)
{
    begin(&argc, &argv);
    state = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    comms[0] = WORLD;
    MPI_Comm_split(WORLD, 0, -rank, &comms[1]);
    for (long rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 10; rounds > 0; rounds--)
        play_round();
    MPI_Barrier(WORLD);
    for (int i = 0; i < 3 * COUNT_OF(thresholds); i++)
        pass_round_the_ring(thresholds[i / 3] + i % 3 - 1, draw(4) == 0);
    MPI_Comm_free(&comms[1]);
    return end();
}
