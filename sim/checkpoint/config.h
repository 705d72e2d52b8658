/* VeloC's config file, with its overrides from the environment and Doppel's own keys. */
#pragma once

#include "base/text/text.h"

enum dp_mode { DP_MODE_SYNC, DP_MODE_ASYNC };
enum dp_redundancy { DP_REDUNDANCY_NONE, DP_REDUNDANCY_PARTNER, DP_REDUNDANCY_XOR, DP_REDUNDANCY_RS };

/* Leaves room for a file's name in the longest path. */
enum { DP_LONGEST_DIRECTORY = 800 };

/* Set for a live run of a study, to its own directory. Any directory that does not lie directly in it is
 * replaced by one that does, so that the run touches no real checkpoints and needs no parents, whatever its
 * config names. */
#define DP_CHECKPOINT_ROOT_VARIABLE "DOPPEL_CHECKPOINT_ROOT"

struct dp_config {
    enum dp_mode mode;
    const char *scratch;
    const char *persistent;                  /* null if there is none, or it is turned off */
    const char *meta;                        /* or null */
    bool chksum;                             /* implies `meta` */
    bool is_chksum_velocs;                   /* spelt so that VeloC writes checksums too */
    int max_versions, scratch_versions;      /* 0 keeps all */
    double persistent_interval, ec_interval; /* 0 or more */
    enum dp_redundancy redundancy;
    bool is_redundancy_given, is_parity_given;
    int group_size, parity;
    double mtbf; /* of one node, or 0 */

    struct dp_words notices; /* a line for each setting that will not do what its author may expect */
};

/* `path` may be "", for the environment alone. Directories come back absolute. */
bool dp_config_read(struct dp_config *config, const char *path, struct dp_heap *heap, struct dp_error *error);

/* Every key, between blanks. */
const char *dp_config_keys(struct dp_heap *heap);

/* The variable that overrides a key: "VELOC_MODE" for "mode". */
char *dp_checkpoint_variable(struct dp_heap *heap, const char *key);

/* Those that are set. A shell exports them for real jobs, so the runs of a study do not inherit them. */
struct dp_words dp_checkpoint_variables(struct dp_heap *heap);
void dp_unset_checkpoint_variables(struct dp_heap *heap);
