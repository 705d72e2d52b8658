/* A replicated key-value store. Rank 0 is its client, and the others are replicas in a chain: a write goes
 * down the chain, and is answered once every living replica has it. Every so often all ranks checkpoint.
 *
 * Under --on-failure continue the client fails over to the next replica. Under --restarts all resume from the
 * last checkpoint. Either way it ends by reading back the same digest.
 *
 *     store CONFIG [WRITES [WRITES_PER_CHECKPOINT [SECONDS_PER_WRITE]]]
 */
#include <doppel/doppel.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { KEYS = 64, VALUE_SIZE = 32, PATIENCE = 60 };

struct entry {
    int key;
    char *value;
};

/* What a checkpoint holds. */
static struct {
    int writes;                    /* the client's */
    char values[KEYS][VALUE_SIZE]; /* a replica's */
} state;

static doppel_type *put, *get, *value, *save, *done;
static int next_replica; /* the first after this rank that may be alive */
static bool is_degraded, is_over;

/* Calls the next replica that is alive. DOPPEL_GONE if there is none. */
static int call_chain(doppel_type *type, const void *request, struct doppel_message **answer)
{
    for (; next_replica < doppel_size(); next_replica++) {
        const int status =
            doppel_call(doppel_connect_task(next_replica), type, request, NULL, PATIENCE, answer);
        if (status != DOPPEL_GONE)
            return status;
        printf("rank %d fails over from replica %d\n", doppel_rank(), next_replica);
    }
    return DOPPEL_GONE;
}

/* Checkpoints need every rank, so they stop with the first loss. */
static void checkpoint(int version)
{
    is_degraded = is_degraded || doppel_checkpoint("store", version) < 0;
}

/* ---- A replica ---- */

static bool on_put(struct doppel_message *call, void *unused)
{
    (void)unused;
    const struct entry *entry = call->payload;
    snprintf(state.values[entry->key], VALUE_SIZE, "%s", entry->value);
    const int status = call_chain(put, entry, NULL);
    if (status == 0 || status == DOPPEL_GONE)
        doppel_answer(call, done, NULL);
    else
        doppel_refuse(call, NULL);
    return true;
}

static bool on_get(struct doppel_message *call, void *unused)
{
    (void)unused;
    const char *text = state.values[*(int *)call->payload];
    doppel_answer(call, value, &text);
    return true;
}

static bool on_save(struct doppel_message *message, void *unused)
{
    (void)unused;
    checkpoint(*(int *)message->payload);
    return true;
}

static bool on_done(struct doppel_message *message, void *unused)
{
    (void)message, (void)unused;
    return is_over = true;
}

static void on_loss(const struct doppel_event *event, void *unused)
{
    (void)unused;
    is_over |= event->task == 0;
}

static void serve(void)
{
    doppel_add_handler(put, on_put, NULL);
    doppel_add_handler(get, on_get, NULL);
    doppel_add_handler(save, on_save, NULL);
    doppel_add_handler(done, on_done, NULL);
    doppel_on_event(DOPPEL_PEER_LOST, on_loss, NULL);
    while (!is_over)
        doppel_handle(DOPPEL_FOREVER);
}

/* ---- The client ---- */

static void tell_replicas(doppel_type *type, const void *payload)
{
    for (int rank = next_replica; rank < doppel_size(); rank++)
        doppel_send(doppel_connect_task(rank), type, payload);
}

static void require_success(int status)
{
    if (status < 0) {
        fprintf(stderr, "store: %s\n", doppel_last_error()->text);
        exit(EXIT_FAILURE);
    }
}

static uint64_t read_digest(void)
{
    uint64_t digest = 0;
    for (int key = 0; key < KEYS; key++) {
        struct doppel_message *answer;
        require_success(call_chain(get, &key, &answer));
        for (const char *letter = *(char **)answer->payload; *letter; letter++)
            digest = digest * 1099511628211u + (uint64_t)*letter;
        doppel_release(answer);
    }
    return digest;
}

static void drive(int writes, int writes_per_checkpoint, double seconds_per_write)
{
    while (state.writes < writes) {
        char text[VALUE_SIZE];
        snprintf(text, sizeof text, "value %d", state.writes);
        require_success(call_chain(put, &(struct entry){state.writes % KEYS, text}, NULL));
        doppel_sleep(seconds_per_write);
        if (++state.writes % writes_per_checkpoint == 0) {
            tell_replicas(save, &state.writes);
            checkpoint(state.writes);
        }
    }
    printf("digest %016" PRIx64 "\n", read_digest());
    tell_replicas(done, NULL);
}

/* A replica's death is no news by the time a send fails. */
static void on_error(const struct doppel_error *error, void *unused)
{
    (void)unused;
    if (error->code != DOPPEL_GONE)
        fprintf(stderr, "store: task %d on %s: %s\n", error->task, error->host, error->text);
}

int main(int argc, char **argv)
{
    const int writes = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 60;
    const int writes_per_checkpoint = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 20;
    if (argc < 2 || writes_per_checkpoint < 1 || doppel_size() < 2) {
        fputs("usage: store CONFIG [WRITES [WRITES_PER_CHECKPOINT [SECONDS_PER_WRITE]]], with two or more "
              "ranks\n",
              stderr);
        return 2;
    }
    put = doppel_declare("put", 1, "int key; string value", sizeof(struct entry));
    get = doppel_declare("get", 1, "int key", sizeof(int));
    value = doppel_declare("value", 1, "string", sizeof(char *));
    save = doppel_declare("save", 1, "int version", sizeof(int));
    done = doppel_declare("done", 1, "", 0);
    doppel_on_error(on_error, NULL);
    next_replica = doppel_rank() + 1;

    if (doppel_checkpoint_open(argv[1]) < 0 || doppel_checkpoint_protect(0, &state, sizeof state) < 0)
        return EXIT_FAILURE;
    const int version = doppel_checkpoint_latest("store");
    if (version >= 0 && doppel_checkpoint_restore("store", version) < 0)
        return EXIT_FAILURE;
    if (doppel_rank() == 0)
        drive(writes, writes_per_checkpoint, argc > 4 ? strtod(argv[4], NULL) : 0);
    else
        serve();
    doppel_checkpoint_close();
    return EXIT_SUCCESS;
}
