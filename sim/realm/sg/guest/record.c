#include "realm/sg/guest/record.h"

#include "base/files.h"
#include "base/map.h"
#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define TITLE "doppel compute record "
#define VERSION "1"
#define LAST_LINE "end"

struct dp_recorder {
    const char *path;
    FILE *file;
};

struct stretches {
    int64_t *nanoseconds;
    size_t count, taken;
};

struct dp_replay {
    const char *path;
    struct dp_heap heap;
    struct dp_map by_rank;
    size_t left;
};

struct dp_recorder *dp_recorder_open(const char *path, struct dp_error *error)
{
    FILE *file = fopen(path, "we");
    if (!file) {
        dp_error_set(error, "cannot write '%s': %s", path, strerror(errno));
        return NULL;
    }
    fputs(TITLE VERSION "\n", file);
    struct dp_recorder *recorder = DP_NEW(NULL, struct dp_recorder);
    *recorder = (struct dp_recorder){path, file};
    return recorder;
}

void dp_recorder_add(struct dp_recorder *recorder, int rank, int64_t nanoseconds)
{
    fprintf(recorder->file, "%d %" PRId64 "\n", rank, nanoseconds);
}

bool dp_recorder_close(struct dp_recorder *recorder, struct dp_error *error)
{
    const struct dp_recorder last = *recorder;
    dp_free(recorder);
    const bool is_whole = !ferror(last.file) && fputs(LAST_LINE "\n", last.file) >= 0;
    return (fclose(last.file) == 0 && is_whole) ||
           DP_FAIL(error, "cannot write '%s': %s", last.path, strerror(errno));
}

static bool parse_stretch(struct dp_replay *replay, char *line, struct dp_error *error)
{
    const char *first = strsep(&line, " ");
    int64_t rank, nanoseconds;
    if (!line)
        return DP_FAIL(error, "expected a rank and a number of nanoseconds");
    if (!dp_parse_integer(first, 0, INT_MAX, &rank, error) ||
        !dp_parse_integer(line, 0, INT64_MAX, &nanoseconds, error))
        return false;

    struct stretches *stretches = dp_map_get(&replay->by_rank, (uint64_t)rank);
    if (!stretches) {
        stretches = DP_NEW(&replay->heap, struct stretches);
        dp_map_put(&replay->by_rank, (uint64_t)rank, stretches);
    }
    DP_APPEND(&replay->heap, stretches->nanoseconds, stretches->count, nanoseconds);
    replay->left++;
    return true;
}

static bool parse_record(struct dp_replay *replay, char *rest, struct dp_error *error)
{
    const char *title = strsep(&rest, "\n");
    if (strncmp(title, TITLE, strlen(TITLE)) != 0)
        return DP_FAIL(error, "'%s' is not a compute record", replay->path);
    if (strcmp(title, TITLE VERSION) != 0)
        return DP_FAIL(error,
                       "'%s' is a compute record of version %.20s, and this Doppel reads version " VERSION,
                       replay->path, title + strlen(TITLE));

    for (size_t number = 2; rest && strchr(rest, '\n'); number++) {
        char *line = strsep(&rest, "\n");
        if (strcmp(line, LAST_LINE) == 0 && *rest == '\0')
            return true;
        if (!parse_stretch(replay, line, error))
            return DP_FAIL_WITHIN(error, "%s:%zu", replay->path, number);
    }
    return DP_FAIL(error, "the compute record '%s' is cut short", replay->path);
}

static void free_replay(struct dp_replay *replay)
{
    dp_heap_release(&replay->heap);
    dp_free(replay);
}

struct dp_replay *dp_replay_open(const char *path, struct dp_error *error)
{
    struct dp_replay *replay = DP_NEW(NULL, struct dp_replay);
    *replay = (struct dp_replay){.path = path, .by_rank.heap = &replay->heap};
    dp_heap_init(&replay->heap);
    struct dp_text contents = {.heap = &replay->heap};
    if (!dp_read_file(path, UINT32_MAX, &contents, error) || !parse_record(replay, contents.bytes, error)) {
        free_replay(replay);
        return NULL;
    }
    dp_free(contents.bytes);
    return replay;
}

bool dp_replay_take(struct dp_replay *replay, int rank, int64_t *nanoseconds, struct dp_error *error)
{
    struct stretches *stretches = dp_map_get(&replay->by_rank, (uint64_t)rank);
    if (!stretches || stretches->taken == stretches->count)
        return DP_FAIL(error, "'%s' has no more times for this rank, so it records another run",
                       replay->path);
    *nanoseconds = stretches->nanoseconds[stretches->taken++];
    replay->left--;
    return true;
}

bool dp_replay_close(struct dp_replay *replay, struct dp_error *error)
{
    const bool is_spent = replay->left == 0 ||
                          DP_FAIL(error, "%zu of the times in '%s' were not used, so it records another run",
                                  replay->left, replay->path);
    free_replay(replay);
    return is_spent;
}
