/* Plays a script on the store. Each argument is "INCARNATION.RANK VERB [PATH [WORD]]", with * for every rank.
 * The tier is shared until the verb "local". A step that fails prints its error, and the script goes on. */
#include "realm/store.h"
#include "transports/programs/socket_rig.h"

struct player {
    struct dp_process *self;
    const struct dp_store *store;
    struct dp_place place;
    const char *word;
    struct dp_error error;
};

static bool with_file(struct player *player, enum dp_access access,
                      bool (*use)(struct player *player, struct dp_file *file))
{
    struct dp_file *file = player->store->open(player->self, player->place, access, &player->error);
    const bool is_done = file && use(player, file);
    if (file)
        player->store->close(file);
    return is_done;
}

static bool put(struct player *player, struct dp_file *file)
{
    return player->store->write(file, 0, player->word, strlen(player->word), &player->error);
}

static bool fill(struct player *player, struct dp_file *file)
{
    const size_t size = (size_t)atol(player->word);
    return player->store->write(file, 0, dp_alloc(&player->self->heap, size), size, &player->error);
}

static bool make_durable(struct player *player, struct dp_file *file)
{
    return player->store->sync(file, &player->error);
}

static bool show(struct player *player, struct dp_file *file)
{
    int64_t length;
    CHECK(player->store->size(player->self, player->place, &length, &player->error));
    const size_t size = (size_t)length;
    char *bytes = dp_alloc(&player->self->heap, size + 1);
    return player->store->read(file, 0, bytes, size, &player->error) &&
           printf("%s=[%s]\n", player->place.path, bytes) > 0;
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
            CHECK(store->resize(file, size = offset, &player->error));
        } else {
            CHECK(store->write(file, offset, memset(model + offset, round, length), length, &player->error));
            size = offset + length > size ? offset + length : size;
        }
        CHECK(dp_random_below(&random, 2) || store->sync(file, &player->error));
        int64_t stored;
        CHECK(store->size(player->self, player->place, &stored, &player->error) && stored == (int64_t)size);
        CHECK(store->read(file, 0, seen, size, &player->error) && memcmp(seen, model, size) == 0);
        CHECK(!store->read(file, size, seen, 1, &player->error));
    }
    return printf("scribbled\n") > 0;
}

/* Random creations and removals in a directory, checked against an array. */
static bool shuffle(struct player *player)
{
    enum { NAMES = 1000, GROUP = 100 };
    bool exists[NAMES] = {false};
    struct dp_heap *heap = &player->self->heap;
    const struct dp_place directory = player->place;
    struct dp_random random = dp_random_stream(1, "shuffle");
    for (int round = 0; round < 5 * NAMES; round++) {
        const int number = (int)dp_random_below(&random, NAMES);
        player->place.path = dp_format(heap, "%s/%03d", directory.path, number);
        exists[number] = !exists[number];
        CHECK(exists[number] ? with_file(player, DP_ACCESS_WRITE, put)
                             : player->store->remove(player->self, player->place, &player->error));
    }
    for (int group = 0; group < NAMES / GROUP; group++) {
        struct dp_words names;
        CHECK(player->store->list(player->self, directory, dp_format(heap, "%d", group), heap, &names,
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
    struct dp_words names;
    if (!player->store->list(player->self, player->place, player->word, &player->self->heap, &names,
                             &player->error))
        return false;
    printf("%s:", player->place.path);
    for (size_t i = 0; i < names.count; i++)
        printf(" %s", names.items[i]);
    return printf("\n") > 0;
}

static bool append_to_loan(struct player *player)
{
    const char *path = player->store->lend(player->self, player->place, &player->self->heap, &player->error);
    FILE *stream = path ? fopen(path, "a") : NULL;
    return stream && fputs(player->word, stream) >= 0 && fclose(stream) == 0;
}

static bool act_on_store(struct player *player, const char *verb)
{
    static const struct {
        const char *verb;
        enum dp_access access;
        bool (*use)(struct player *player, struct dp_file *file);
    } uses[] = {{"put", DP_ACCESS_WRITE, put},
                {"fill", DP_ACCESS_WRITE, fill},
                {"sync", DP_ACCESS_WRITE, make_durable},
                {"show", DP_ACCESS_READ, show},
                {"scribble", DP_ACCESS_WRITE, scribble}};
    for (size_t i = 0; i < DP_COUNT_OF(uses); i++)
        if (strcmp(verb, uses[i].verb) == 0)
            return with_file(player, uses[i].access, uses[i].use);

    const struct dp_store *store = player->store;
    if (strcmp(verb, "mkdir") == 0)
        return store->make_directory(player->self, player->place, &player->error);
    if (strcmp(verb, "syncdir") == 0)
        return store->sync_directory(player->self, player->place, &player->error);
    if (strcmp(verb, "rename") == 0)
        return store->rename(player->self, player->place, player->word, &player->error);
    if (strcmp(verb, "remove") == 0)
        return store->remove(player->self, player->place, &player->error);
    if (strcmp(verb, "reclaim") == 0)
        return store->reclaim(player->self, player->place, &player->error);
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
    if (strcmp(verb, "local") == 0)
        player->place.tier = DP_TIER_LOCAL;
    else if (strcmp(verb, "weight") == 0)
        player->place.weight = atof(player->place.path);
    else if (strcmp(verb, "sleep") == 0)
        self->realm->sleep(self, atof(player->place.path));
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
        .self = self, .store = self->realm->store, .place = {DP_TIER_SHARED, .weight = 1}};
    struct rig rig = {.self = self, .noise = dp_alloc(&self->heap, LARGEST_FRAME)};
    rig.port = open_port(&rig, FIRST_PORT + self->rank);
    fence(&rig);
    for (int i = 1; i < argc; i++) {
        const struct dp_words words = dp_split(&self->heap, argv[i], " ");
        const char *rank = strchr(words.items[0], '.') + 1;
        if (atoi(words.items[0]) != self->job->facts.incarnation ||
            (*rank != '*' && atoi(rank) != self->rank))
            continue;
        player.place.path = words.count > 2 ? words.items[2] : "";
        player.word = words.count > 3 ? words.items[3] : "";
        if (strcmp(words.items[1], "send") == 0)
            send_beside(&rig, player.place.path);
        else
            act(&player, words.items[1]);
    }
    return 0;
}
