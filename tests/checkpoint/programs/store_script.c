/* Plays a script on the store. Each argument is "INCARNATION.RANK VERB [PATH [WORD]]", with * for every rank.
 * "local PATH" and "shared PATH" mount a volume there. A step that fails prints its error, and the script
 * goes on. */
#include "realm/store.h"
#include "transports/programs/socket_rig.h"

#include <errno.h>

struct player {
    struct dp_process *self;
    const struct dp_store *store;
    struct dp_store_client client;
    struct dp_mount mounts[4];
    const char *path, *word;
    struct dp_error error;
};

static bool with_file(struct player *player, int flags,
                      bool (*use)(struct player *player, struct dp_file *file))
{
    struct dp_file *file = player->store->open(player->client, player->path, flags, &player->error);
    const bool is_done = file && use(player, file);
    if (file)
        player->store->close(file);
    return is_done;
}

static bool put(struct player *player, struct dp_file *file)
{
    return dp_store_write(file, 0, player->word, strlen(player->word), &player->error);
}

static bool fill(struct player *player, struct dp_file *file)
{
    const size_t size = (size_t)atol(player->word);
    return dp_store_write(file, 0, dp_alloc(&player->self->heap, size), size, &player->error);
}

static bool make_durable(struct player *player, struct dp_file *file)
{
    return player->store->fsync(file, &player->error);
}

static bool show(struct player *player, struct dp_file *file)
{
    char bytes[64] = "";
    const ssize_t count =
        player->store->pread(file, bytes, sizeof bytes - 1, (uint64_t)atol(player->word), &player->error);
    return count >= 0 && printf("%s=[%.*s]\n", player->path, (int)count, bytes) > 0;
}

/* Random writes, resizes and syncs, checked against plain memory. */
static bool scribble(struct player *player, struct dp_file *file)
{
    enum { MOST = 400 * 1000 };
    const struct dp_store *store = player->store;
    unsigned char *model = dp_alloc(&player->self->heap, MOST), *seen = dp_alloc(&player->self->heap, MOST);
    struct dp_random random = dp_random_stream(1, "scribble");
    size_t size = 0;
    for (int round = 1; round <= atoi(player->word); round++) {
        const size_t offset = dp_random_below(&random, MOST - 1);
        const size_t length = 1 + dp_random_below(&random, MOST - offset) / (round % 3 ? 1 : 500);
        if (dp_random_below(&random, 3) == 0) {
            memset(model + offset, 0, MOST - offset);
            CHECK(store->ftruncate(file, size = offset, &player->error));
        } else {
            CHECK(
                dp_store_write(file, offset, memset(model + offset, round, length), length, &player->error));
            size = offset + length > size ? offset + length : size;
        }
        CHECK(dp_random_below(&random, 2) || store->fsync(file, &player->error));
        struct dp_stat stored;
        CHECK(store->stat(player->client, player->path, &stored, &player->error) && stored.is_regular &&
              stored.size == (int64_t)size);
        CHECK(dp_store_read(file, 0, seen, size, &player->error) && memcmp(seen, model, size) == 0);
        CHECK(!dp_store_read(file, size, seen, 1, &player->error) && player->error.code == ENODATA);
    }
    return printf("scribbled\n") > 0;
}

/* Random creations and removals in a directory, checked against an array. */
static bool shuffle(struct player *player)
{
    enum { NAMES = 1000, GROUP = 100 };
    bool exists[NAMES] = {false};
    struct dp_heap *heap = &player->self->heap;
    const char *directory = player->path;
    struct dp_random random = dp_random_stream(1, "shuffle");
    for (int round = 0; round < 5 * NAMES; round++) {
        const int number = (int)dp_random_below(&random, NAMES);
        player->path = dp_format(heap, "%s/%03d", directory, number);
        exists[number] = !exists[number];
        CHECK(exists[number] ? with_file(player, O_RDWR | O_CREAT, put)
                             : player->store->unlink(player->client, player->path, &player->error));
    }
    for (int group = 0; group < NAMES / GROUP; group++) {
        struct dp_words names = {0};
        CHECK(player->store->readdir(player->client, directory, dp_format(heap, "%d", group), heap, &names,
                                     &player->error));
        size_t next = 0;
        for (int number = group * GROUP; number < (group + 1) * GROUP; number++)
            CHECK(!exists[number] || (next < names.count && atoi(names.items[next++]) == number));
        CHECK(next == names.count);
    }
    return printf("shuffled\n") > 0;
}

static bool list(struct player *player)
{
    struct dp_words names = {0};
    if (!player->store->readdir(player->client, player->path, player->word, &player->self->heap, &names,
                                &player->error))
        return false;
    printf("%s:", player->path);
    for (size_t i = 0; i < names.count; i++)
        printf(" %s", names.items[i]);
    return printf("\n") > 0;
}

static bool append_to_loan(struct player *player)
{
    const char *path = player->store->lend(player->client, player->path, &player->self->heap, &player->error);
    FILE *stream = path ? fopen(path, "a") : NULL;
    return stream && fputs(player->word, stream) >= 0 && fclose(stream) == 0;
}

static bool act_on_store(struct player *player, const char *verb)
{
    static const struct {
        const char *verb;
        int flags;
        bool (*use)(struct player *player, struct dp_file *file);
    } uses[] = {{"put", O_RDWR | O_CREAT, put},
                {"fill", O_RDWR | O_CREAT, fill},
                {"sync", O_RDWR | O_CREAT, make_durable},
                {"show", O_RDONLY, show},
                {"scribble", O_RDWR | O_CREAT, scribble}};
    for (size_t i = 0; i < DP_COUNT_OF(uses); i++)
        if (strcmp(verb, uses[i].verb) == 0)
            return with_file(player, uses[i].flags, uses[i].use);

    const struct dp_store *store = player->store;
    if (strcmp(verb, "mkdir") == 0)
        return store->mkdir(player->client, player->path, &player->error);
    if (strcmp(verb, "syncdir") == 0)
        return store->syncdir(player->client, player->path, &player->error);
    if (strcmp(verb, "rename") == 0)
        return store->rename(player->client, player->path, player->word, &player->error);
    if (strcmp(verb, "remove") == 0)
        return store->unlink(player->client, player->path, &player->error);
    if (strcmp(verb, "reclaim") == 0)
        return store->reclaim(player->client, player->path, &player->error);
    if (strcmp(verb, "lend") == 0)
        return append_to_loan(player);
    if (strcmp(verb, "shuffle") == 0)
        return shuffle(player);
    CHECK(strcmp(verb, "list") == 0);
    return list(player);
}

static void act(struct player *player, const char *verb)
{
    struct dp_process *self = player->self;
    if (dp_is_among(verb, "local shared"))
        player->mounts[player->client.mount_count++] =
            (struct dp_mount){player->path, *verb == 'l' ? DP_VOLUME_LOCAL : DP_VOLUME_SHARED};
    else if (strcmp(verb, "code") == 0)
        printf("%s\n", strerrorname_np(player->error.code));
    else if (strcmp(verb, "weight") == 0)
        player->client.weight = atof(player->path);
    else if (strcmp(verb, "sleep") == 0)
        self->realm->sleep(self, atof(player->path));
    else if (strcmp(verb, "time") == 0)
        printf("time%d %.12f\n", self->rank, self->realm->now(self));
    else if (!act_on_store(player, verb))
        printf("%s\n", player->error.text);
    fflush(stdout);
}

/* Rank 0 sends rank 1 a frame that weighs a number of kilobytes. */
static void send_beside(struct rig *rig, const char *kilobytes)
{
    rig->self->realm->weigh_frames(rig->self, atof(kilobytes));
    send_frame(rig, connect_to_rank(rig, 1), 1000);
}

int main(int argc, char **argv)
{
    struct dp_process *self = dp_self;
    struct player player = {
        .self = self, .store = self->realm->store, .client = {self, player.mounts, .weight = 1}};
    struct rig rig = {.self = self, .noise = dp_alloc(&self->heap, LARGEST_FRAME)};
    rig.port = open_port(&rig, FIRST_PORT + self->rank);
    fence(&rig);
    for (int i = 1; i < argc; i++) {
        const struct dp_words words = dp_split(&self->heap, argv[i], " ");
        const char *rank = strchr(words.items[0], '.') + 1;
        if (atoi(words.items[0]) != self->job->facts.incarnation ||
            (*rank != '*' && atoi(rank) != self->rank))
            continue;
        player.path = words.count > 2 ? words.items[2] : "";
        player.word = words.count > 3 ? words.items[3] : "";
        if (strcmp(words.items[1], "send") == 0)
            send_beside(&rig, player.path);
        else
            act(&player, words.items[1]);
    }
    return 0;
}
