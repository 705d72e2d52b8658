/* What is stored under one name, as far as the names of the files tell. Every rank of a checkpoint group
 * holds the same catalog, so all decide alike what to try at a restart and what to prune. */
#pragma once

#include "checkpoint/protocol/group.h"
#include "checkpoint/storage/directories.h"

/* One try at writing a version. Parts of different attempts are never restored together. */
struct dp_attempt {
    uint64_t id; /* or DP_FOREIGN */
    int version;
    int ranks;                     /* that wrote it; for VeloC's files, the highest rank seen plus one */
    unsigned some_owner;           /* of a file that this process scanned */
    int parts[DP_TIER_COUNT];      /* sealed, with their data */
    int parities;                  /* files of redundancy */
    bool has_files[DP_TIER_COUNT]; /* of any kind, whole or not */
    bool is_aggregated;            /* VeloC wrote its persistent parts as one file */
    bool is_flush_due;             /* see DP_FILE_FLUSH_DUE */
    bool is_unpublished;           /* some of its persistent parts are only staged */
    bool is_surveyed;              /* it was found, and not written since */
    bool has_other_ranks; /* a job of another size may restore it, so this one leaves its version alone */
};

/* What pruning knows of a tier, so that it need not go through the catalog each time. */
struct dp_retention {
    bool is_counted;
    int *versions; /* the whole ones, in order */
    size_t count;
    int swept_below;  /* no leftovers of lower versions remain */
    int last_encoded; /* the highest version with parity, or -1 */
};

/* In order of version, and within a version oldest first. */
struct dp_catalog {
    struct dp_attempt *attempts;
    size_t count;
    size_t emptied; /* roughly how many of them have no files any more */
    struct dp_retention retention[DP_TIER_COUNT];
};

/* Adds all the files of `name` in one tier. */
bool dp_catalog_scan(struct dp_catalog *catalog, const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                     const char *name, struct dp_error *error);

/* Collective: replaces the catalog with what the checkpoint group has now. One rank of each node lists its
 * scratch, and rank 0 the persistent directory. It fails on a rank that cannot, and the catalog is then of no
 * use. */
bool dp_catalog_survey(struct dp_catalog *catalog, const struct dp_checkpoint_group *group,
                       const struct dp_checkpoint_dirs *dirs, const char *name, unsigned owner,
                       struct dp_error *error);

/* The attempts at one version. */
struct dp_attempts {
    struct dp_attempt *first, *end;
};

struct dp_attempts dp_catalog_attempts_at(const struct dp_catalog *catalog, int version);

/* The attempt at the version that a job of another size wrote, or null. */
const struct dp_attempt *dp_catalog_of_other_ranks(const struct dp_catalog *catalog, int version);

void dp_catalog_clear(struct dp_catalog *catalog);

/* Finds the attempt that a part belongs to, or adds it. The pointer lasts until the catalog changes. */
struct dp_attempt *dp_catalog_entry(struct dp_catalog *catalog, struct dp_heap *heap,
                                    const struct dp_rank_part *part);

/* The id for a new attempt: how often the version has been written, and then a fingerprint of the data of all
 * ranks. The first orders attempts. The second tells apart those of jobs that never saw each
 * other's files. */
uint64_t dp_catalog_new_attempt(const struct dp_catalog *catalog, int version, uint64_t fingerprint);

bool dp_attempt_has_fingerprint(const struct dp_attempt *attempt, uint64_t fingerprint);

/* Whether some of the attempt's seals are left, and the files that no seal claims could make up the rest. */
bool dp_catalog_may_lack_seals(const struct dp_catalog *catalog, const struct dp_attempt *attempt);

/* Stands for the published files of the attempt's version, whatever seals they have. */
static inline struct dp_attempt dp_attempt_without_seals(const struct dp_attempt *sealed)
{
    return (struct dp_attempt){.id = DP_FOREIGN,
                               .version = sealed->version,
                               .ranks = sealed->ranks,
                               .parts = {sealed->ranks, sealed->ranks},
                               .has_files = {true, true}};
}

static inline bool dp_attempt_is_whole(const struct dp_attempt *attempt, enum dp_tier tier)
{
    return attempt->parts[tier] >= attempt->ranks;
}

/* Whether publishing `part` would overwrite another attempt that is whole in the tier. */
bool dp_catalog_has_rival(const struct dp_catalog *catalog, enum dp_tier tier,
                          const struct dp_rank_part *part);

/* Whether the published files in a tier may be read as parts of `attempt`, which is VeloC's. */
bool dp_catalog_is_foreign_in(const struct dp_catalog *catalog, const struct dp_attempt *attempt,
                              enum dp_tier tier);

/* Fails, naming both numbers, unless `ranks` ranks wrote it. */
bool dp_attempt_has_ranks(const struct dp_attempt *attempt, int ranks, struct dp_error *error);

/* Fails if the catalog alone shows that `ranks` ranks cannot restore the attempt. */
bool dp_attempt_is_plausible(const struct dp_attempt *attempt, int ranks, struct dp_error *error);
