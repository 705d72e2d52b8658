/* The native interface, a case for each run: native CASE [ARGUMENT]. */
#include "native_rig.h"

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *argument;
static int errors;

/* Ranks 0 and 1 share a host, and rank 2 has another. */
static void ports(void)
{
    struct doppel_socket_info info;
    struct doppel_message *message;
    if (rank == 0) {
        doppel_set_name("server");
        doppel_socket *listener = doppel_listen(4000, 4000);
        meet(1);
        message = take(number, listener);
        CHECK(doppel_describe(message->from, &info) == 0 && info.side == DOPPEL_SERVER && info.port == 4000);
        CHECK(info.peer_task == 1 && info.peer_port == 4001 && strcmp(info.peer_name, "task 1") == 0);
        CHECK(doppel_close(listener) == 0);
        FAILS(doppel_close(listener), DOPPEL_ERROR, "the socket is closed");
        send_number(message->from, 8);
        meet(1);
    } else if (rank == 1) {
        meet(0);
        FAILS(doppel_listen(4000, 4000), NULL, "port 4000 is taken on node-0");
        CHECK(doppel_describe(doppel_listen(4000, 4005), &info) == 0 && info.port == 4001);
        FAILS(doppel_connect(doppel_host(0), 9, 0.01), NULL, "nobody serves on port 9 of node-0");
        doppel_socket *server = doppel_connect(doppel_host(0), 4000, PATIENCE);
        CHECK(doppel_describe(server, &info) == 0 && info.side == DOPPEL_CLIENT && info.peer_port == 4000);
        CHECK(strcmp(info.peer_name, "server") == 0 && strcmp(info.peer_host, "node-0") == 0);
        send_number(server, 7);
        message = take(number, server);
        CHECK(message->from == server && number_in(message) == 8);
        send_number(server, 9);
        FAILS(doppel_receive(NULL, server, PATIENCE, &message), DOPPEL_GONE, "has closed port 4000");
        meet(0);
        send_number(doppel_connect(doppel_host(2), 4000, PATIENCE), 10);
    } else {
        CHECK(number_in(take(number, doppel_listen(4000, 4000))) == 10);
    }
}

static void types(void)
{
    doppel_type *dated = doppel_declare("dated", 1 + rank, "int", sizeof(int));
    doppel_type *pair = doppel_declare("pair", 1, rank ? "int x, y" : "int y, x", 2 * sizeof(int));
    struct doppel_message *message;
    const int values[2] = {1, 2};
    if (rank == 0) {
        CHECK(doppel_send(task(1), dated, values) == 0);
        send_number(task(1), 5);
        send_sample(task(1));
        FAILS(doppel_call(task(1), pair, values, NULL, PATIENCE, NULL), DOPPEL_MISMATCH, "another layout");
        CHECK(doppel_last_error()->task == 1);
    } else {
        check_sample(NULL);
        FAILS(doppel_receive(pair, NULL, PATIENCE, &message), DOPPEL_MISMATCH,
              "another layout than 'int x, y'");
        FAILS(doppel_receive(dated, NULL, 0, &message), DOPPEL_MISMATCH,
              "has version 1, and here it has version 2");
        CHECK(number_in(take(NULL, NULL)) == 5);
        CHECK(doppel_receive(NULL, NULL, 0, &message) == DOPPEL_TIMEOUT);
    }
}

static void misuse(void)
{
    static const char *const layouts[][2] = {{"flaot x", "did you mean 'float'"},
                                             {"char *x", "a pointer is written"},
                                             {"int x[n]", "not an earlier integer"},
                                             {"float n; int x[n]", "not an earlier integer"},
                                             {"int x[0]", "is empty"},
                                             {"int x[99999999999999999999]", "larger than 1 GiB"},
                                             {"int x, x", "two members"},
                                             {"struct { int x;", "expected '}'"},
                                             {"int x y", "expected ';' at 'y'"},
                                             {"double x", "describes 8 bytes, and the payload has 4"}};
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        FAILS(doppel_declare("bad", 1, layouts[i][0], 4), NULL, layouts[i][1]);
    FAILS(doppel_declare("number", 1, "float", 4), NULL, "already declared");
    CHECK(doppel_declare("number", 1, "int32_t;", 4) == number);
    FAILS(doppel_listen(0, 1), NULL, "must be 1 to 65535");
    FAILS(doppel_send(NULL, nothing, NULL), DOPPEL_ERROR, "the socket is null");
    FAILS(doppel_send(task(0), number, NULL), DOPPEL_ERROR, "it is null");
    FAILS(doppel_send(task(0), blob, &((struct blob){3, NULL})), DOPPEL_ERROR, "'bytes' is null");
    FAILS(doppel_send(task(0), declare_sample(), &(struct sample){.count = -1}), DOPPEL_ERROR, "negative");
    FAILS(doppel_send(task(77), nothing, NULL), DOPPEL_GONE, "no task 77");
    FAILS(doppel_send(doppel_listen(5, 5), nothing, NULL), DOPPEL_ERROR, "leads to no task");
    FAILS(doppel_handle(NAN), DOPPEL_ERROR, "must be 0 or more");
    FAILS(doppel_call_wait(3, NULL, 0, NULL), DOPPEL_ERROR, "not under way");
    FAILS(doppel_open_file("absent/file", "r"), NULL, "No such file");
    CHECK(errors == 21);
    send_number(doppel_connect(doppel_host(0), 5, 0), 1);
    CHECK(number_in(take(number, NULL)) == 1);
}

/* Both send all before either receives. */
static void flood(void)
{
    static const size_t sizes[] = {0, 1, 8100, 8200, 65400, 65600, 300000, LARGE, 2};
    enum { SIZES = sizeof sizes / sizeof *sizes, SMALL_ONES = 3000 };
    struct blob sent = pattern(LARGE);
    for (int i = 0; i < SIZES + SMALL_ONES; i++) {
        sent.size = i < SIZES ? sizes[i] : (size_t)i;
        CHECK(doppel_send(task(!rank), blob, &sent) == 0);
    }
    for (int i = 0; i < SIZES + SMALL_ONES; i++) {
        struct doppel_message *message = take(blob, NULL);
        const struct blob *got = message->payload;
        CHECK(got->size == (i < SIZES ? sizes[i] : (size_t)i));
        CHECK(!got->size || memcmp(got->bytes, sent.bytes, got->size) == 0);
        doppel_release(message);
    }
    free(sent.bytes);
}

/* Floods on both sides of any fault in the first tenth of a second. */
static void stream(void)
{
    flood();
    for (int i = 0; i < 100; i++) {
        send_number(task(!rank), i);
        doppel_sleep(0.001);
    }
    for (int i = 0; i < 100; i++)
        CHECK(number_in(take(number, NULL)) == i);
    flood();
}

/* Rank 1 makes no call that takes messages until rank 0 has filled the window. */
static void window(void)
{
    if (rank == 1) {
        while (access("full", F_OK) != 0)
            doppel_sleep(0.002);
        doppel_release(take(blob, NULL));
        int count = 0;
        for (int value; (value = number_in(take(number, NULL))) >= 0; count++)
            CHECK(value == count);
        CHECK(count > 0);
        return;
    }
    const struct blob sent = pattern(20000);
    CHECK(doppel_send(task(1), blob, &sent) == 0);
    free(sent.bytes);
    int count = 0, status;
    while (doppel_try_send(task(1), number, &count) == DOPPEL_BUSY)
        continue; /* the connection may still be in the making */
    do
        CHECK(++count < 100000);
    while ((status = doppel_try_send(task(1), number, &count)) == 0);
    CHECK(status == DOPPEL_BUSY && fclose(fopen("full", "w")) == 0);
    send_number(task(1), -1);
}

enum { DOUBLE, REFUSE, FORWARD, IGNORE, DELAY, STOP };

static bool on_call(struct doppel_message *call, void *is_over)
{
    const int request = *(int *)call->payload, refuse = REFUSE, answer = 42;
    if (request == DELAY)
        meet(0);
    if (request == REFUSE)
        doppel_refuse(call, "out of stock");
    else if (request == FORWARD && doppel_call(task(2), number, &refuse, number, PATIENCE, NULL) < 0)
        doppel_refuse(call, NULL);
    else if (request != IGNORE)
        doppel_answer(call, number, request == DELAY ? &request : &answer);
    *(bool *)is_over = request == STOP;
    return true;
}

static int call(int callee, int request, double timeout)
{
    struct doppel_message *answer;
    const int status = doppel_call(task(callee), number, &request, number, timeout, &answer);
    return status < 0 ? status : number_in(answer);
}

static void calls(void)
{
    bool is_over = rank == 0;
    doppel_add_handler(number, on_call, &is_over);
    while (!is_over)
        CHECK(doppel_handle(PATIENCE) == 0);
    if (rank > 0)
        return;
    FAILS(call(1, FORWARD, PATIENCE), DOPPEL_REFUSED, "out of stock");
    CHECK(doppel_last_error()->task == 2 && strcmp(doppel_last_error()->host, doppel_host(2)) == 0);
    FAILS(call(1, IGNORE, PATIENCE), DOPPEL_REFUSED, "no answer");
    CHECK(call(1, DELAY, 0.01) == DOPPEL_TIMEOUT);
    meet(1);
    CHECK(call(1, DOUBLE, PATIENCE) == 42);
    FAILS(doppel_call(task(1), number, &rank, blob, PATIENCE, NULL), DOPPEL_MISMATCH, "not the 'blob'");
    const int stop = STOP, first = doppel_call_start(task(1), number, &stop),
              second = doppel_call_start(task(2), number, &stop);
    CHECK(doppel_call_wait(second, number, PATIENCE, NULL) == 0);
    CHECK(doppel_call_wait(first, number, PATIENCE, NULL) == 0);
    FAILS(call(1, DOUBLE, PATIENCE), DOPPEL_GONE, "task 1 has ended");
}

static char journal[32];

static void note(void *letter)
{
    strncat(journal, letter, 1);
}

static bool take_even(struct doppel_message *message, void *letter)
{
    note(letter);
    return *(int *)message->payload % 2 == 0;
}

static void handlers(void)
{
    doppel_add_handler(number, take_even, "o");
    doppel_add_handler(number, take_even, "n");
    send_number(task(0), 1);
    send_number(task(0), 2);
    send_number(task(0), 3);
    doppel_add_timer(0, 0, note, "t");
    CHECK(doppel_remove_timer(doppel_add_timer(0, 0, note, "x")) == 0);
    doppel_add_timer(0, 0, note, "u");
    for (int i = 0; i < 4; i++)
        CHECK(doppel_handle(0) == 0);
    CHECK(number_in(take(number, NULL)) == 1);
    CHECK(doppel_remove_handler(number, take_even, "n") == 0 && doppel_handle(0) == 0);
    CHECK(number_in(take(number, NULL)) == 3);

    const double start = doppel_time();
    const int beat = doppel_add_timer(0.01, 0.01, note, "b");
    for (int i = 0; i < 3; i++)
        CHECK(doppel_handle(PATIENCE) == 0);
    CHECK(doppel_time() - start >= 0.0299 && doppel_remove_timer(beat) == 0);
    CHECK(doppel_handle(0.02) == DOPPEL_TIMEOUT && strcmp(journal, "tunonobbb") == 0);
}

static void dawdle(void *beats)
{
    CHECK(++*(int *)beats < 100);
    doppel_sleep(0.002);
}

/* A timer whose handler outlasts its period leaves room for messages. */
static void slow_timer(void)
{
    int beats = 0;
    doppel_add_handler(number, take_even, "m");
    doppel_add_timer(0, 0.001, dawdle, &beats);
    send_number(task(0), 2);
    while (!journal[0])
        CHECK(doppel_handle(PATIENCE) == 0);
    CHECK(beats > 0);
}

static bool take_slowly(struct doppel_message *message, void *count)
{
    (void)message;
    ++*(int *)count;
    doppel_sleep(0.0002);
    return true;
}

/* The messages are many windows' worth, so the sender cannot be done while most are yet to be handled. */
static void slow_handler(void)
{
    enum { COUNT = 600 };
    if (rank == 0) {
        const struct blob sent = pattern(4000);
        for (int i = 0; i < COUNT; i++)
            CHECK(doppel_send(task(1), blob, &sent) == 0);
        CHECK(fclose(fopen("sent", "w")) == 0);
        free(sent.bytes);
        return;
    }
    int count = 0;
    doppel_add_handler(blob, take_slowly, &count);
    while (count < COUNT)
        CHECK(doppel_handle(PATIENCE) == 0 && (count > COUNT / 2 || access("sent", F_OK) != 0));
}

static void randomness(void)
{
    printf("%d: %.17g %d\n", rank, doppel_random(), (int)doppel_random_below(1000));
}

static void regions(void)
{
    doppel_type *offer = doppel_declare("offer", 1, "region", sizeof(struct doppel_region));
    const struct blob data = pattern(LARGE);
    uint8_t *memory = calloc(LARGE, 1);
    struct doppel_region region;
    if (rank == 0) {
        CHECK(doppel_expose(memory, LARGE, &region) == 0 && doppel_send(task(1), offer, &region) == 0);
        meet(1);
        while (argument && access("copied", F_OK) != 0) /* so that only a single copy can do it */
            doppel_sleep(0.002);
        meet(1);
        CHECK(memory[0] == 0 && memcmp(memory + 1, data.bytes, LARGE - 1) == 0);
        CHECK(doppel_withdraw(&region) == 0);
        FAILS(doppel_withdraw(&region), DOPPEL_ERROR, "not exposed");
        meet(1);
        meet(1);
    } else {
        region = *(struct doppel_region *)take(offer, NULL)->payload;
        meet(0);
        CHECK(doppel_put(&region, 1, data.bytes, LARGE - 1) == 0);
        CHECK(doppel_get(&region, 8, memory, 1000) == 0 && memcmp(memory, data.bytes + 7, 1000) == 0);
        FAILS(doppel_get(&region, 1, memory, LARGE), DOPPEL_ERROR, "do not fit");
        CHECK(fclose(fopen("copied", "w")) == 0);
        meet(0);
        meet(0);
        FAILS(doppel_put(&region, 0, data.bytes, 1), DOPPEL_REFUSED, "not exposed");
        meet(0);
    }
    free(memory);
    free(data.bytes);
}

/* The file is completed by the exit. */
static void write_messages(void)
{
    doppel_socket *file = doppel_open_file(argument, "w");
    send_number(file, 0x01020304);
    send_sample(file);
    send_number(file, 2);
}

static void read_messages(void)
{
    doppel_socket *file = doppel_open_file(argument, "r");
    struct doppel_message *message;
    check_sample(file);
    CHECK(number_in(take(NULL, file)) == 0x01020304 && number_in(take(number, file)) == 2);
    CHECK(doppel_receive(NULL, file, PATIENCE, &message) == DOPPEL_END && doppel_close(file) == 0);
}

static void piped(void)
{
    (rank ? write_messages : read_messages)();
}

static void dead_writer(void)
{
    doppel_socket *pipe = doppel_open_file(argument, rank ? "w" : "r");
    struct doppel_message *message;
    if (rank == 1) {
        send_number(pipe, 1);
        (void)raise(SIGKILL);
    }
    CHECK(number_in(take(number, pipe)) == 1);
    CHECK(doppel_receive(NULL, pipe, PATIENCE, &message) == DOPPEL_ERROR);
}

/* How many messages come before the error. */
static int count_until_error(const unsigned char *bytes, size_t size)
{
    FILE *copy = fopen("copy", "w");
    CHECK(fwrite(bytes, 1, size, copy) == size && fclose(copy) == 0);
    doppel_socket *file = doppel_open_file("copy", "r");
    struct doppel_message *message;
    int count = 0, status;
    for (; (status = doppel_receive(NULL, file, PATIENCE, &message)) == 0; count++)
        doppel_release(message);
    CHECK(status == DOPPEL_ERROR && doppel_close(file) == 0);
    return count;
}

/* Cuts the file at every length, and flips a bit in every byte. */
static void damage(void)
{
    enum { PREAMBLE = 12, RECORD_HEAD = 12, NUMBER_RECORD = RECORD_HEAD + 32 + sizeof "number" + 4 };
    unsigned char bytes[1024];
    FILE *file = fopen(argument, "r");
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    CHECK(fclose(file) == 0 && declare_sample());
    for (size_t at = 0; at < size; at++) {
        const int whole = (at >= PREAMBLE + NUMBER_RECORD) + (at >= size - RECORD_HEAD - NUMBER_RECORD) +
                          (at >= size - RECORD_HEAD);
        CHECK(count_until_error(bytes, at) == whole);
        bytes[at] ^= 1u << at % 8;
        CHECK(count_until_error(bytes, size) == whole);
        bytes[at] ^= 1u << at % 8;
    }
}

static void on_event(const struct doppel_event *event, void *seen)
{
    ((unsigned *)seen)[event->task] |= event->kind;
}

/* Rank 1 dies with a port open and a large message on its way to it. Rank 2 ends well. */
static void departures(void)
{
    if (rank == 1) {
        CHECK(doppel_listen(4000, 4000) && doppel_send(task(0), nothing, NULL) == 0);
        while (access("sending", F_OK) != 0)
            doppel_sleep(0.002);
        (void)raise(SIGKILL);
    } else if (rank == 2) {
        send_number(task(0), 2);
    } else {
        const struct blob sent = pattern(LARGE);
        doppel_release(take(nothing, task(1)));
        CHECK(fclose(fopen("sending", "w")) == 0);
        FAILS(doppel_send(task(1), blob, &sent), DOPPEL_GONE, "task 1 is lost");
        FAILS(call(1, 0, PATIENCE), DOPPEL_GONE, "task 1 is lost");
        free(sent.bytes);
        CHECK(doppel_listen(4000, 4000) != NULL);
        unsigned seen[3] = {0};
        doppel_on_event(DOPPEL_PEER_JOINED | DOPPEL_PEER_LEFT | DOPPEL_PEER_LOST, on_event, seen);
        while (!(seen[1] & DOPPEL_PEER_LOST) || !(seen[2] & DOPPEL_PEER_LEFT))
            CHECK(doppel_handle(PATIENCE) == 0);
        CHECK(!seen[0] && number_in(take(number, task(2))) == 2);
    }
}

/* Both live on after their last path has failed, and neither names the other in a call that waits. */
static void cut_off(void)
{
    unsigned seen[2] = {0};
    doppel_on_event(DOPPEL_PEER_LEFT | DOPPEL_PEER_LOST, on_event, seen);
    doppel_send(task(!rank), nothing, NULL);
    doppel_sleep(0.1);
    doppel_try_send(task(!rank), nothing, NULL);
    while (!seen[!rank])
        CHECK(doppel_handle(PATIENCE) == 0);
    CHECK(seen[!rank] == DOPPEL_PEER_LOST);
    FAILS(doppel_send(task(!rank), nothing, NULL), DOPPEL_GONE, "is lost");
    CHECK(fclose(fopen(rank ? "1" : "0", "w")) == 0);
    while (access(rank ? "0" : "1", F_OK) != 0)
        doppel_handle(0.002);
}

static void say_event(const struct doppel_event *event, void *unused)
{
    (void)unused;
    printf("%d: event %d of version %d\n", rank, event->kind, event->version);
}

/* So that no rank dies in a checkpoint while another is still in the one before. */
static void meet_all(void)
{
    struct doppel_message *message;
    for (int other = 0; other < doppel_size(); other++)
        doppel_send(task(other), nothing, NULL);
    for (int other = 0; other < doppel_size(); other++)
        if (doppel_receive(nothing, task(other), PATIENCE, &message) == 0)
            doppel_release(message);
}

static void checkpoints(void)
{
    static char memory[300000];
    doppel_on_event(DOPPEL_CHECKPOINTING | DOPPEL_CHECKPOINTED | DOPPEL_RESTORED, say_event, NULL);
    CHECK(doppel_checkpoint_open(argument) == 0 && doppel_checkpoint_protect(0, memory, sizeof memory) == 0);
    int version = doppel_checkpoint_latest("state");
    if (version < 0)
        version = 0;
    else if (doppel_checkpoint_restore("state", version) == 0)
        CHECK(memory[sizeof memory - 1] == version);
    do {
        meet_all();
        memset(memory, ++version, sizeof memory);
    } while (version <= 3 && doppel_checkpoint("state", version) == 0);
    printf("%d: stopped at %d, closed with %d\n", rank, version, doppel_checkpoint_close());
}

/* Rank 1 is inside MPI while rank 0 waits for it, and both go on after MPI has ended. */
static void beside_mpi(void)
{
    const struct blob sent = pattern(LARGE);
    MPI_Init(NULL, NULL);
    CHECK(rank == 1 || doppel_send(task(1), blob, &sent) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    CHECK(rank == 0 || memcmp(((struct blob *)take(blob, NULL)->payload)->bytes, sent.bytes, LARGE) == 0);
    meet(!rank);
    free(sent.bytes);
}

static void count_error(const struct doppel_error *error, void *unused)
{
    (void)unused;
    errors += error->code < 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"ports", ports},
                 {"types", types},
                 {"misuse", misuse},
                 {"flood", flood},
                 {"stream", stream},
                 {"window", window},
                 {"calls", calls},
                 {"handlers", handlers},
                 {"random", randomness},
                 {"regions", regions},
                 {"write", write_messages},
                 {"read", read_messages},
                 {"piped", piped},
                 {"damage", damage},
                 {"departures", departures},
                 {"checkpoints", checkpoints},
                 {"mpi", beside_mpi},
                 {"slow-timer", slow_timer},
                 {"slow-handler", slow_handler},
                 {"dead-writer", dead_writer},
                 {"cut-off", cut_off}};
    rank = doppel_rank();
    argument = argc > 2 ? argv[2] : NULL;
    number = doppel_declare("number", 1, "int", sizeof(int));
    blob = doppel_declare("blob", 1, "size_t size; byte bytes[size]", sizeof(struct blob));
    nothing = doppel_declare("nothing", 1, "", 0);
    doppel_on_error(count_error, NULL);
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            printf("%d: ok\n", rank);
            return EXIT_SUCCESS;
        }
    }
    return 2;
}
