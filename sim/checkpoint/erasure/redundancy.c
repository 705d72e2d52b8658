#include "checkpoint/erasure/redundancy.h"

#include "checkpoint/erasure/exchange.h"

#include <string.h>

enum { REPORT_TAG = DP_CHECKPOINT_GROUP_FIRST_FREE_TAG };

struct report {
    uint64_t size, crc, holding;
};

static struct dp_envelope envelope_of(struct dp_coder coder, int member)
{
    return dp_checkpoint_group_envelope(coder.group, coder.set->ranks[member], REPORT_TAG);
}

static void broadcast(struct dp_coder coder, int root, void *bytes, size_t size)
{
    if (coder.set->index != root)
        dp_checkpoint_receive(envelope_of(coder, root), bytes, size);
    for (int member = 0; coder.set->index == root && member < coder.set->code.members; member++)
        if (member != root)
            dp_send(envelope_of(coder, member), dp_bytes(bytes, size));
}

/* All learn what each holds, and the size and CRC that it gives for its part. Returns what any
 * member lacks. */
static unsigned share(struct dp_coder coder, const struct dp_rank_part *part, unsigned holding,
                      struct dp_exchange *exchange, struct dp_set_manifest *manifest)
{
    const struct dp_redundancy_set *set = coder.set;
    struct report reports[DP_MOST_MEMBERS];
    reports[0] = (struct report){part->size, part->crc, holding};
    if (set->index != 0)
        dp_send(envelope_of(coder, 0), dp_bytes(reports, sizeof *reports));
    for (int member = 1; set->index == 0 && member < set->code.members; member++)
        dp_checkpoint_receive(envelope_of(coder, member), &reports[member], sizeof *reports);
    broadcast(coder, 0, reports, (size_t)set->code.members * sizeof *reports);

    *exchange = (struct dp_exchange){
        .group = coder.group, .dirs = coder.dirs, .manifest = manifest, .member = set->index};
    manifest->code = set->code;
    unsigned lacking = 0;
    for (int member = 0; member < set->code.members; member++) {
        const struct report *report = &reports[member];
        manifest->members[member] =
            (struct dp_set_member){(uint64_t)set->ranks[member], report->size, report->crc};
        exchange->holdings[member] = (unsigned char)report->holding;
        lacking |= ~(unsigned)report->holding;
    }
    return dp_checkpoint_group_is_broken(coder.group) ? 0 : lacking;
}

static bool is_made_by(const struct dp_set_manifest *manifest, const struct dp_redundancy_set *set)
{
    if (memcmp(&manifest->code, &set->code, sizeof manifest->code) != 0)
        return false;
    for (int member = 0; member < manifest->code.members; member++)
        if (manifest->members[member].rank != (uint64_t)set->ranks[member])
            return false;
    return true;
}

/* Parity is of use only to the set that made it. `failure` is set only if it cannot be read. */
static bool holds_parity(struct dp_coder coder, const struct dp_rank_part *part, bool checks_blocks,
                         struct dp_set_manifest *manifest, struct dp_error *failure)
{
    struct dp_error error;
    const enum dp_finding finding = dp_parity_read(coder.dirs, part, checks_blocks, manifest, &error);
    if (finding == DP_UNREADABLE)
        *failure = error;
    return finding == DP_FOUND && is_made_by(manifest, coder.set);
}

static bool open_file(const struct dp_exchange *exchange, enum dp_share_mask holding,
                      const struct dp_location *at, struct dp_stream *stream, struct dp_error *error)
{
    const bool is_wanted = exchange->wants[exchange->member] & holding;
    const double weight = dp_part_weight(exchange->dirs, exchange->manifest->members[exchange->member].size);
    *stream = (struct dp_stream){0};
    if (!is_wanted && !(exchange->holdings[exchange->member] & holding))
        return true;
    return dp_stream_open(stream, exchange->dirs, at, is_wanted ? DP_ACCESS_WRITE : DP_ACCESS_READ, weight,
                          error);
}

/* Runs the exchange between this member's data at `data` and its parity file, and completes what it wrote. */
static bool run(struct dp_exchange *exchange, const struct dp_rank_part *part, const struct dp_location *data,
                struct dp_error *error)
{
    const struct dp_checkpoint_dirs *dirs = exchange->dirs;
    const struct dp_location parity = dp_locate(dirs, DP_TIER_LOCAL, part, DP_FILE_PARITY);
    struct dp_stream data_stream, parity_stream;
    bool is_done = open_file(exchange, DP_HOLDS_DATA, data, &data_stream, error);
    is_done &= open_file(exchange, DP_HOLDS_PARITY, &parity, &parity_stream, error);
    exchange->data = data_stream.file;
    exchange->parity = parity_stream.file;
    is_done &= dp_run_exchange(exchange, error) && !dp_checkpoint_group_is_broken(exchange->group);
    if (is_done && (exchange->wants[exchange->member] & DP_HOLDS_DATA))
        is_done = dp_finish_file(exchange->data, data->tier, part->size, error);
    if (is_done && (exchange->wants[exchange->member] & DP_HOLDS_PARITY))
        is_done =
            dp_parity_finish(dirs, part, exchange->manifest, exchange->member, exchange->block_crcs, error);
    dp_stream_close(&data_stream);
    dp_stream_close(&parity_stream);
    return is_done;
}

bool dp_encode(struct dp_coder coder, const struct dp_rank_part *part, const struct dp_location *data,
               bool is_new, struct dp_error *error)
{
    struct dp_set_manifest manifest;
    struct dp_exchange exchange;
    const unsigned parity =
        !is_new && holds_parity(coder, part, false, &manifest, error) ? DP_HOLDS_PARITY : 0;
    if (!(share(coder, part, DP_HOLDS_DATA | parity, &exchange, &manifest) & DP_HOLDS_PARITY))
        return true;
    for (int member = 0; member < manifest.code.members; member++)
        exchange.wants[member] = ~exchange.holdings[member] & DP_HOLDS_PARITY;
    return run(&exchange, part, data, error);
}

/* Marks as wanted the parts that can be rebuilt. Returns a member that holds parity if there are any,
 * or -1. */
static int choose_targets(struct dp_exchange *exchange)
{
    const struct dp_code code = exchange->manifest->code;
    int witness = -1;
    bool has_targets = false;
    for (int member = 0; member < code.members; member++) {
        if (exchange->holdings[member] & DP_HOLDS_PARITY)
            witness = member;
        if (!(exchange->holdings[member] & DP_HOLDS_DATA) &&
            dp_code_can_rebuild(code, exchange->holdings, member)) {
            exchange->wants[member] = DP_HOLDS_DATA;
            has_targets = true;
        }
    }
    return has_targets ? witness : -1;
}

bool dp_rebuild(struct dp_coder coder, struct dp_rank_part *part, struct dp_location *data, bool *has_data,
                struct dp_error *failure)
{
    struct dp_set_manifest manifest, stored;
    struct dp_exchange exchange;
    const unsigned holding = *has_data ? DP_HOLDS_DATA : 0;
    if (!(share(coder, part, holding, &exchange, &manifest) & DP_HOLDS_DATA))
        return false;
    /* Only now is parity worth reading. */
    share(coder, part, holding | (holds_parity(coder, part, true, &stored, failure) ? DP_HOLDS_PARITY : 0),
          &exchange, &manifest);
    const int witness = choose_targets(&exchange);
    if (witness < 0)
        return true;
    broadcast(coder, witness, &stored, dp_set_manifest_size(manifest.code));
    if (dp_checkpoint_group_is_broken(coder.group))
        return true;
    exchange.manifest = &stored;

    if (!exchange.wants[exchange.member]) {
        run(&exchange, part, data, failure);
        return true;
    }
    const struct dp_location draft = dp_locate(coder.dirs, DP_TIER_LOCAL, part, DP_FILE_DRAFT);
    part->size = stored.members[exchange.member].size;
    part->crc = stored.members[exchange.member].crc;
    *data = dp_locate(coder.dirs, DP_TIER_LOCAL, part, DP_FILE_STAGED_DATA);
    struct dp_error error;
    if (!run(&exchange, part, &draft, failure))
        return true;
    const enum dp_finding finding = dp_part_check(coder.dirs, part, (struct dp_pass){.from = &draft}, &error);
    if (finding == DP_UNREADABLE)
        *failure = error;
    *has_data = finding == DP_FOUND && dp_part_adopt_draft(coder.dirs, part, failure);
    return true;
}

/* A rank's place in a set, as a parity file tells it. Zeroed, none does. */
struct membership {
    struct dp_code code;
    int32_t first_rank, index;
};

/* Collective. Each rank learns what any knows. */
static void pool(const struct dp_checkpoint_group *group, struct membership *all, struct dp_heap *heap)
{
    const size_t size = (size_t)group->size * sizeof *all;
    struct membership *others = dp_alloc(heap, size);
    struct dp_envelope child;
    for (int i = 0; dp_checkpoint_group_child(group, i, &child); i++) {
        dp_checkpoint_receive(child, others, size);
        for (int rank = 0; rank < group->size; rank++)
            if (all[rank].code.members == 0)
                all[rank] = others[rank];
    }
    dp_free(others);
    if (group->rank != 0)
        dp_send(dp_checkpoint_group_parent(group), dp_bytes(all, size));
    dp_checkpoint_group_broadcast(group, all, size);
}

/* Files of two placements may disagree. A set counts only if each of its places has one rank. */
static struct dp_redundancy_set redundancy_set_among(const struct dp_checkpoint_group *group,
                                                     const struct membership *all)
{
    const struct membership *own = &all[group->rank];
    struct dp_redundancy_set set = {.code = own->code, .index = own->index};
    int holders[DP_MOST_MEMBERS] = {0};
    for (int rank = 0; rank < group->size; rank++) {
        if (memcmp(&all[rank], own, offsetof(struct membership, index)) == 0) {
            set.ranks[all[rank].index] = rank;
            holders[all[rank].index]++;
        }
    }
    for (int member = 0; member < own->code.members; member++)
        if (holders[member] != 1)
            return (struct dp_redundancy_set){0};
    return set;
}

bool dp_find_former_redundancy_set(struct dp_coder coder, const struct dp_rank_part *part,
                                   struct dp_redundancy_set *former)
{
    const struct dp_checkpoint_group *group = coder.group;
    struct dp_set_manifest manifest;
    struct dp_error ignored;
    const bool has_manifest = dp_parity_read(coder.dirs, part, false, &manifest, &ignored) == DP_FOUND;
    struct dp_ballot ballot = {.sum = has_manifest && !is_made_by(&manifest, coder.set)};
    if (!dp_vote(group, &ballot, NULL) || ballot.sum == 0)
        return false;
    struct membership *all = DP_NEW_ARRAY(coder.dirs->heap, struct membership, group->size);
    for (int member = 0; has_manifest && !is_made_by(&manifest, coder.set) && member < manifest.code.members;
         member++)
        if (manifest.members[member].rank < (uint64_t)group->size)
            all[manifest.members[member].rank] =
                (struct membership){manifest.code, (int32_t)manifest.members[0].rank, member};
    pool(group, all, coder.dirs->heap);
    *former = dp_checkpoint_group_is_broken(group) ? (struct dp_redundancy_set){0}
                                                   : redundancy_set_among(group, all);
    dp_free(all);
    return true;
}
