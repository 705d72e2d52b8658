/* What checkpoint files are called. VeloC takes any name that starts NAME-RANK-VERSION for a version, so the
 * files that Doppel adds start otherwise. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum { DP_NAME_SIZE = 128 };

/* The attempt of files that VeloC wrote, which have no seal. */
enum { DP_FOREIGN = 0 };

/* One rank's share of one attempt at a version. */
struct dp_rank_part {
    const char *name;
    unsigned owner; /* the rank, or the id of a process that checkpoints alone */
    int version, ranks;
    uint64_t attempt; /* the same on all ranks: see dp_catalog_new_attempt */
    uint64_t size, crc;
};

enum dp_file_kind {
    /* Named as VeloC names them. */
    DP_FILE_DATA,
    DP_FILE_SHA,
    DP_FILE_AGGREGATE,

    /* Named after their attempt, so that writing one attempt never harms another. */
    DP_FILE_STAGED_DATA,
    DP_FILE_STAGED_SHA,
    DP_FILE_SEAL,
    DP_FILE_PARITY,
    DP_FILE_FLUSH_DUE, /* the attempt is to be flushed; it holds the original name of a routed file, if any */

    /* What a rank writes before it knows the attempt, and where a pruned file waits to be written again. */
    DP_FILE_DRAFT,
};

#define DP_SIDE_PREFIX "doppel-"

bool dp_check_name(const char *name, struct dp_error *error);

void dp_format_file_name(char *text, size_t size, const struct dp_rank_part *part, enum dp_file_kind kind);

struct dp_listed_file {
    enum dp_file_kind kind;
    struct dp_rank_part part; /* as far as the file's name tells */
};

/* False unless `text` names data, an aggregate, a seal, parity or a due flush. `name` receives the
 * checkpoint's name. */
bool dp_parse_file_name(const char *text, char name[DP_NAME_SIZE], struct dp_listed_file *file);
