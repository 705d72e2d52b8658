/* What the user asks of placement, in the words of Open MPI 4.1. All zero is "nothing was given". */
#pragma once

#include "runtime/placement/topology.h"

/* "slot" is the tier of nodes taken one after the other, and "node" is the same tier with `spans`. */
struct dp_mapping {
    bool names_tier;
    enum dp_object_tier tier;
    bool spans;
    int per_object;    /* ppr */
    int cpus_per_rank; /* PE */
    bool allows_excess, forbids_excess, counts_hwthreads;
    bool is_sequential; /* seq */
};

struct dp_ranking {
    bool is_given;
    enum dp_object_tier tier;
    bool spans, fills;
    bool follows_mapping; /* in its tier */
};

/* "none" is the tier of nodes. */
struct dp_binding {
    bool is_given;
    enum dp_object_tier tier;
    bool allows_overload;
    int width; /* objects for each rank, as in Hydra's core:2; or 0 */
};

enum { DP_UNCOUNTED = -1 };

struct dp_host_entry {
    const char *name;
    int slots; /* or DP_UNCOUNTED */
    int most;  /* ranks, even when oversubscribed; 0 for no limit */
};

struct dp_host_entries {
    struct dp_host_entry *items;
    size_t count;
};

struct dp_slot_counts {
    int *items; /* for each node, or one for all */
    size_t count;
};

/* One line of a rankfile. */
struct dp_pinned_rank {
    const char *host; /* or null for the job's host of the number `relative_host` */
    int relative_host;
    int socket;             /* within which the cpus count, or DP_UNCOUNTED for the host */
    struct dp_stretch cpus; /* none for all of them */
};

struct dp_rankfile {
    struct dp_pinned_rank *items; /* by rank */
    size_t count;
    struct dp_host_entries hosts; /* that it names */
};

struct dp_policy {
    struct dp_mapping mapping;
    struct dp_ranking ranking;
    struct dp_binding binding;
    bool counts_hwthreads; /* as cpus, in place of cores */
    struct dp_host_entries hosts, hostfile;
    struct dp_slot_counts slots;
    int per_node, per_turn; /* --npernode and --ppn */
    bool cycles;
    struct dp_rankfile rankfile;
    const char *topology;
    const int
        *host_slots; /* by host, the firm slots of a VM, which the job's own counts cannot add to; or null */
};

/* Every host that the user named: those of --host are among the hostfile's, if there is one. */
static inline struct dp_host_entries dp_policy_hosts(const struct dp_policy *policy)
{
    return policy->hostfile.count ? policy->hostfile
           : policy->hosts.count  ? policy->hosts
                                  : policy->rankfile.hosts;
}

const char *dp_tier_name(enum dp_object_tier tier);

/* Parsers for the table of options. `field` is the member of the policy that each is named after. */
struct dp_options;
typedef bool dp_policy_parser(struct dp_options *options, void *field, const char *value,
                              struct dp_error *error);
dp_policy_parser dp_parse_mapping, dp_parse_ranking, dp_parse_binding;
dp_policy_parser dp_parse_hosts, dp_parse_hostfile, dp_parse_slots, dp_parse_rankfile;
