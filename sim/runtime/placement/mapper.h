/* A placement in the making. Its steps come in this order, and each takes time linear in the ranks
 * and hosts. */
#pragma once

#include "runtime/placement/placement.h"

/* A host that the job may use. */
struct dp_candidate_host {
    int host;
    const struct dp_topology *topology;
    int slots, busy;
    int share;       /* what it takes before any is dealt in excess, or DP_UNCOUNTED for its free slots */
    int most;        /* 0 for no limit */
    bool is_counted; /* the user gave its slots */

    int node;          /* its number in the job, once that is placed */
    int count, first;  /* its processes, which lie together in the order of their mapping */
    int next, app_end; /* those of the app that is being ranked */
};

struct dp_mapped {
    int candidate, app, rank;
    struct dp_stretch location, bound; /* in PUs */
};

struct dp_mapper {
    struct dp_heap *heap; /* released when the placement is done */
    const struct dp_machine *machine;
    const struct dp_options *options;
    enum dp_object_tier cpu;
    bool shares_hardware; /* the candidates are virtual nodes of one machine, and have its topology between
                             them */
    bool may_bind;        /* by default */

    struct dp_candidate_host *candidates;
    int candidate_count;
    int first_spare; /* or DP_UNCOUNTED for the host after the last one used */

    struct dp_mapping mapping; /* with the defaults filled in */
    struct dp_mapped *processes;
    int process_count;
};

/* candidates.c: the hosts, with their topologies and slots. */
bool dp_mapper_choose_candidates(struct dp_mapper *mapper, struct dp_error *error);

/* map.c: gives each process a candidate and a location there. Fails too where the job must wait for busy
 * slots. */
bool dp_mapper_map(struct dp_mapper *mapper, struct dp_error *error);

/* Where a candidate's process of that number sits. */
struct dp_stretch dp_mapper_locate(const struct dp_mapper *mapper, const struct dp_topology *topology,
                                   int number);

/* Fails unless every candidate in use has the tier. `option` is what asked for it. */
bool dp_mapper_require(const struct dp_mapper *mapper, enum dp_object_tier tier, const char *option,
                       struct dp_error *error);

/* listed.c: where a list gives each rank its candidate, that takes the place of dealing and of ranking. The
 * second counts the processes and returns them by rank, or null. The third is for a rankfile. */
bool dp_mapper_is_listed(const struct dp_mapper *mapper);
struct dp_mapped *dp_mapper_follow_list(struct dp_mapper *mapper, struct dp_error *error);
bool dp_mapper_bind_as_listed(struct dp_mapper *mapper, struct dp_error *error);

/* rank.c */
bool dp_mapper_rank(struct dp_mapper *mapper, struct dp_error *error);

/* bind.c */
bool dp_mapper_bind(struct dp_mapper *mapper, struct dp_error *error);

static inline const char *dp_candidate_host_name(const struct dp_mapper *mapper,
                                                 const struct dp_candidate_host *candidate)
{
    return mapper->machine->hosts[candidate->host].name;
}
