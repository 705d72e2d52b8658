/* What is stored under one name, as far as the names of the files tell. Every rank of a crew holds the same
 * catalog, so all decide alike what to try at a restart and what to prune. */
#pragma once

#include "checkpoint/crew.h"
#include "checkpoint/depot.h"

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
};

/* In order of version, and within a version oldest first. */
struct dp_catalog {
    struct dp_attempt *attempts;
    size_t count;
};

/* Whose files a scan takes. */
struct dp_scope {
    bool is_one_owner;
    unsigned owner;
    bool is_alone; /* the owner is an id and not a rank */
};

/* Adds the files of `name` in one tier. */
bool dp_catalog_scan(struct dp_catalog *catalog, const struct dp_depot *depot, enum dp_tier tier,
                     const char *name, struct dp_scope scope, struct dp_error *error);

/* Collective: replaces the catalog with what the crew has now. Each rank lists its own part of scratch, and
 * rank 0 alone lists the persistent directory. What a rank cannot list is left out, and it fails. */
bool dp_catalog_survey(struct dp_catalog *catalog, const struct dp_crew *crew, const struct dp_depot *depot,
                       const char *name, unsigned owner, struct dp_error *error);

void dp_catalog_clear(struct dp_catalog *catalog);

/* Finds the attempt that a part belongs to, or adds it. The pointer lasts until the catalog changes. */
struct dp_attempt *dp_catalog_entry(struct dp_catalog *catalog, struct dp_heap *heap,
                                    const struct dp_rank_part *part);

/* The id for a new attempt: how often the version has been written, and then a fingerprint of the data of all
 * ranks. The first orders attempts. The second tells apart those of jobs that never saw each
 * other's files. */
uint64_t dp_catalog_new_attempt(const struct dp_catalog *catalog, int version, uint64_t fingerprint);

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

/* Fails if the catalog alone shows that `ranks` ranks cannot restore the attempt. */
bool dp_attempt_is_plausible(const struct dp_attempt *attempt, int ranks, struct dp_error *error);
