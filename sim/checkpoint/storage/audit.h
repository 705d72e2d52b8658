/* Verifying stored checkpoints from outside any job, and changing nothing. */
#pragma once

#include "checkpoint/storage/catalog.h"

/* What is left of one attempt. */
struct dp_audit_entry {
    const char *name;
    int version, ranks;
    unsigned first_owner; /* 0, unless one process wrote it alone */
    bool is_foreign;
    bool lacks_checksum; /* only its layout vouches for some part */
    bool is_unreadable;  /* some file of it, which may be good */
    uint64_t bytes;
    int intact_parts[DP_TIER_COUNT], intact_parities;
    enum dp_level redundancy; /* of those parities */
    bool is_restorable;
    enum dp_level dearest_level; /* that a restart would need */
    int first_lost_rank;         /* if it is not restorable */
    struct dp_words damage;      /* a line for each file that is there but wrong or unreadable */
};

struct dp_audit {
    struct dp_audit_entry *entries; /* by name, and then in the order in which a restart tries them */
    size_t count;
    struct dp_error unseen_scratch; /* empty, or why only the persistent directory could be looked at */
};

/* Looks in scratch, in its node-K directories and in the persistent directory. All memory is from `heap`. */
bool dp_audit_run(struct dp_audit *audit, const struct dp_config *config, const struct dp_store *store,
                  struct dp_heap *heap, struct dp_error *error);
