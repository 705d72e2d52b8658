/* The results in a study's directory, each stored as its run ends. runs.jsonl has a line that gives its
 * format, and then one for each run: {"key": FINGERPRINT, "reads": ID, "result": ROW}. Before the first run
 * with an ID comes {"id": ID, "reads": READS}, as study/reads/reads.h has them. Lines are only ever added. */
#pragma once

#include "base/text/text.h"

#include <jansson.h>
#include <stdint.h>

struct dp_journal {
    const char *path;
    int file;
    json_t *runs;        /* their lines by key, as they were at the opening */
    json_t *reads;       /* by ID */
    const char *scratch; /* a temporary directory for the runs, which is not yet made */
    const char *scratch_link;
};

/* Creates the directory if need be, and removes the scratch of a study that was killed. Refuses one that
 * another study is using. Close it either way. */
bool dp_journal_open(struct dp_journal *journal, struct dp_heap *heap, const char *directory,
                     struct dp_error *error);
void dp_journal_close(struct dp_journal *journal);

/* All belongs to the journal. */
struct dp_stored_run {
    json_t *result; /* null if there is none */
    json_t *reads;  /* null if it was stored without */
    const char *reads_id;
};

/* The latest. */
struct dp_stored_run dp_journal_find(const struct dp_journal *journal, uint64_t key);

bool dp_journal_add(struct dp_journal *journal, uint64_t key, json_t *result, json_t *reads,
                    struct dp_error *error);
