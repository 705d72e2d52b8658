#include "study/results/journal.h"

#include "base/hash.h"
#include "base/os/files.h"
#include "base/text/units.h"
#include "study/results/results.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_LINE "{\"format\": 1, \"holds\": \"doppel runs\"}\n"

static struct dp_label spell(uint64_t key)
{
    struct dp_label label;
    snprintf(label.text, sizeof label.text, "%016" PRIx64, key);
    return label;
}

static bool append(const struct dp_journal *journal, const char *text, struct dp_error *error)
{
    return dp_write_all(journal->file, text, strlen(text)) ||
           DP_FAIL(error, "cannot write %s: %s", journal->path, strerror(errno));
}

/* A line that a kill or a full disk cut short is no JSON, and its run is simply done again. */
static void take_line(struct dp_journal *journal, const char *line, size_t length)
{
    json_t *entry = json_loadb(line, length, 0, NULL), *result, *reads;
    const char *key;
    if (json_unpack(entry, "{ss so}", "key", &key, "result", &result) == 0 && dp_results_is_row(result))
        json_object_set(journal->runs, key, entry);
    else if (json_unpack(entry, "{ss so}", "id", &key, "reads", &reads) == 0)
        json_object_set(journal->reads, key, reads);
    json_decref(entry);
}

/* Through the one descriptor, since closing any other would give up the lock. */
static bool load(struct dp_journal *journal, struct dp_text *text, struct dp_error *error)
{
    char chunk[1 << 14];
    ssize_t length;
    while ((length = read(journal->file, chunk, sizeof chunk)) > 0)
        dp_text_append(text, chunk, (size_t)length);
    if (length < 0)
        return DP_FAIL(error, "cannot read %s: %s", journal->path, strerror(errno));
    if (text->length == 0)
        return append(journal, FIRST_LINE, error);
    if (!dp_has_prefix(text->bytes, FIRST_LINE))
        return DP_FAIL(error,
                       "%s does not hold runs in format 1, which this Doppel reads; give another --out",
                       journal->path);
    const char *end = text->bytes + text->length;
    for (const char *line = text->bytes, *newline; line < end; line = newline + 1) {
        newline = strchrnul(line, '\n');
        take_line(journal, line, (size_t)(newline - line));
    }
    return end[-1] == '\n' || append(journal, "\n", error);
}

/* Anyone who can write the results could have made the link, so it is followed only to what looks ours. */
static void remove_old_scratch(const char *link)
{
    char target[PATH_MAX] = "";
    struct stat status;
    if (readlink(link, target, sizeof target - 1) <= 0)
        return;
    if (fnmatch("doppel-????????????????", basename(target), 0) == 0 && lstat(target, &status) == 0 &&
        status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0)
        dp_remove_tree(target);
    unlink(link);
}

bool dp_journal_open(struct dp_journal *journal, struct dp_heap *heap, const char *directory,
                     struct dp_error *error)
{
    *journal = (struct dp_journal){.path = dp_format(heap, "%s/runs.jsonl", directory),
                                   .file = -1,
                                   .runs = json_object(),
                                   .reads = json_object(),
                                   .scratch = dp_temporary_path(heap)};
    if (!dp_make_directories(directory, error))
        return false;
    journal->file = open(journal->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (journal->file < 0)
        return DP_FAIL(error, "cannot write %s: %s", journal->path, strerror(errno));
    /* Some parallel file systems have neither locks nor links, and a study can do without both. */
    if (lockf(journal->file, F_TLOCK, 0) != 0 && (errno == EAGAIN || errno == EACCES))
        return DP_FAIL(error, "another study is using %s; give this one its own --out", directory);

    struct dp_text text = {0};
    const bool is_loaded = load(journal, &text, error);
    dp_free(text.bytes);
    if (!is_loaded)
        return false;
    const char *link = dp_format(heap, "%s/running", directory);
    remove_old_scratch(link);
    journal->scratch_link = symlink(journal->scratch, link) == 0 ? link : NULL;
    return true;
}

void dp_journal_close(struct dp_journal *journal)
{
    if (journal->scratch_link)
        unlink(journal->scratch_link);
    if (journal->file >= 0)
        close(journal->file);
    json_decref(journal->runs);
    json_decref(journal->reads);
}

struct dp_stored_run dp_journal_find(const struct dp_journal *journal, uint64_t key)
{
    const json_t *entry = json_object_get(journal->runs, spell(key).text);
    const char *id = json_string_value(json_object_get(entry, "reads"));
    json_t *reads = id ? json_object_get(journal->reads, id) : NULL;
    return (struct dp_stored_run){id && !reads ? NULL : json_object_get(entry, "result"), reads, id};
}

/* Takes the entry over. */
static bool append_line(const struct dp_journal *journal, json_t *entry, struct dp_error *error)
{
    char *dumped = json_dumps(entry, 0);
    DP_ASSERT(dumped);
    char *line = dp_format(NULL, "%s\n", dumped);
    const bool is_added = append(journal, line, error);
    dp_free(line);
    free(dumped);
    json_decref(entry);
    return is_added;
}

static struct dp_label identify(json_t *reads)
{
    uint64_t hash = 0;
    const char *name;
    json_t *digest;
    json_object_foreach (reads, name, digest)
        hash += dp_hash_add_text(dp_hash_add_text(0, name), json_string_value(digest));
    return spell(hash);
}

bool dp_journal_add(struct dp_journal *journal, uint64_t key, json_t *result, json_t *reads,
                    struct dp_error *error)
{
    const struct dp_label id = identify(reads);
    if (!json_object_get(journal->reads, id.text)) {
        if (!append_line(journal, json_pack("{ss sO}", "id", id.text, "reads", reads), error))
            return false;
        json_object_set(journal->reads, id.text, reads);
    }
    return append_line(
        journal, json_pack("{ss ss sO}", "key", spell(key).text, "reads", id.text, "result", result), error);
}
