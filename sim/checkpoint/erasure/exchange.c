#include "checkpoint/erasure/exchange.h"

#include <isa-l/erasure_code.h>
#include <string.h>

enum { MEMORY_BUDGET = 24 << 20, LARGEST_SLICE = 1 << 20 };

/* This member's share in one stripe: it sends its position, computes it, or has nothing to do. */
struct role {
    int stripe, position;
    uint64_t stripe_size;
    struct dp_file *file;
    uint64_t offset, stored_size; /* of the position in that file; the rest of the stripe is zeros */
    bool is_target;
    int peer_count; /* whom it hears from as a target, or else sends to */
    int peers[DP_MOST_MEMBERS];
    struct dp_request *requests; /* one for each peer */
    int requests_started;
    unsigned char *buffer; /* a slice of its own, and as a target one more for each peer */
    size_t slice_size;
    unsigned char *tables;
};

struct run {
    struct dp_exchange *exchange;
    double weight;
    bool has_failed;
    struct dp_error *error;
};

static uint64_t least(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

/* How much of `size` bytes lies in the `length` from `start`. */
static uint64_t overlap(uint64_t size, uint64_t start, uint64_t length)
{
    return start < size ? least(size - start, length) : 0;
}

static bool is_wanted(const struct dp_exchange *exchange, int stripe, int position)
{
    const struct dp_code code = exchange->manifest->code;
    return exchange->wants[dp_code_holder(code, stripe, position)] & dp_code_holding(code, position);
}

static void add_peer(const struct dp_exchange *exchange, struct role *role, int position)
{
    const int member = dp_code_holder(exchange->manifest->code, role->stripe, position);
    role->peers[role->peer_count++] = (int)exchange->manifest->members[member].rank;
}

static void find_peers(const struct dp_exchange *exchange, struct role *role)
{
    const struct dp_code code = exchange->manifest->code;
    int sources[DP_MOST_MEMBERS];
    if (!dp_code_find_sources(code, exchange->holdings, role->stripe, sources))
        return;
    role->is_target = is_wanted(exchange, role->stripe, role->position);
    bool is_source = false;
    for (int i = 0; i < code.data; i++) {
        is_source |= sources[i] == role->position;
        if (role->is_target)
            add_peer(exchange, role, sources[i]);
    }
    if (role->is_target)
        role->tables = dp_code_tables(code, sources, role->position, exchange->dirs->heap);
    for (int position = 0; is_source && position < dp_code_width(code); position++)
        if (is_wanted(exchange, role->stripe, position))
            add_peer(exchange, role, position);
}

static void cast(const struct dp_exchange *exchange, struct role *role, int position, size_t slice_size)
{
    const struct dp_set_manifest *manifest = exchange->manifest;
    role->position = position;
    role->stripe = dp_code_stripe(manifest->code, exchange->member, position);
    role->stripe_size = dp_stripe_size(manifest, role->stripe);
    if (position < manifest->code.data) {
        const uint64_t chunk_size = dp_chunk_size(manifest, exchange->member);
        role->file = exchange->data;
        role->offset = (uint64_t)position * chunk_size;
        role->stored_size = overlap(manifest->members[exchange->member].size, role->offset, chunk_size);
    } else {
        role->file = exchange->parity;
        role->offset = dp_block_offset(manifest, exchange->member, position);
        role->stored_size = role->stripe_size;
    }
    find_peers(exchange, role);
    role->slice_size = role->peer_count > 0 ? least(slice_size, role->stripe_size) : 0;
    const size_t slices = role->is_target ? 1 + (size_t)role->peer_count : 1;
    role->buffer = dp_alloc(exchange->dirs->heap, slices * role->slice_size);
    role->requests = DP_NEW_ARRAY(exchange->dirs->heap, struct dp_request, role->peer_count);
}

static unsigned char *slice_from(const struct role *role, int peer)
{
    return role->buffer + (size_t)(1 + peer) * role->slice_size;
}

static void move_bytes(struct run *run, const struct role *role, uint64_t start, size_t size)
{
    if (size == 0 || run->has_failed)
        return;
    const uint64_t offset = role->offset + start;
    run->has_failed =
        !role->file || !(role->is_target ? dp_store_write(role->file, offset, role->buffer, size, run->error)
                                         : dp_store_read(role->file, offset, role->buffer, size, run->error));
}

static void start_slice(struct run *run, struct role *role, uint64_t start, size_t size)
{
    if (!role->is_target) {
        const size_t stored = overlap(role->stored_size, start, size);
        move_bytes(run, role, start, stored);
        memset(role->buffer + stored, 0, size - stored);
    }
    for (int i = 0; i < role->peer_count; i++) {
        const struct dp_envelope peer = dp_checkpoint_group_envelope(run->exchange->group, role->peers[i],
                                                                     DP_EXCHANGE_FIRST_TAG + role->stripe);
        role->requests[i] = (struct dp_request){0};
        if (role->is_target)
            dp_receive_start(&role->requests[i], peer, dp_bytes(slice_from(role, i), size));
        else
            dp_send_start(&role->requests[i], peer, dp_bytes(role->buffer, size), DP_SEND_STANDARD);
    }
    role->requests_started = role->peer_count;
}

static void await_slice(struct dp_process *self, struct role *role)
{
    while (role->requests_started > 0)
        dp_wait(self, &role->requests[--role->requests_started]);
}

static void compute_slice(struct run *run, struct role *role, uint64_t start, size_t size)
{
    if (!role->is_target)
        return;
    struct dp_exchange *exchange = run->exchange;
    unsigned char *sources[DP_MOST_MEMBERS];
    for (int i = 0; i < role->peer_count; i++)
        sources[i] = slice_from(role, i);
    ec_encode_data((int)size, role->peer_count, 1, role->tables, sources, &role->buffer);
    dp_dirs_charge(exchange->dirs, size * (size_t)role->peer_count, run->weight,
                   exchange->group->self->job->facts.params.checkpoint_coding_rate);
    const int block = role->position - exchange->manifest->code.data;
    if (block >= 0)
        exchange->block_crcs[block] = dp_crc(exchange->block_crcs[block], role->buffer, size);
    move_bytes(run, role, start, overlap(role->stored_size, start, size));
}

/* Takes one step with the slice at `start` of every stripe. False once no stripe is that long. */
static bool for_each_slice(struct run *run, struct role *roles, uint64_t start,
                           void (*step)(struct run *run, struct role *role, uint64_t start, size_t size))
{
    bool has_any = false;
    for (int i = 0; i < dp_code_width(run->exchange->manifest->code); i++) {
        const size_t size = overlap(roles[i].stripe_size, start, roles[i].slice_size);
        if (size > 0)
            step(run, &roles[i], start, size);
        has_any |= size > 0;
    }
    return has_any;
}

bool dp_run_exchange(struct dp_exchange *exchange, struct dp_error *error)
{
    struct dp_process *self = exchange->group->self;
    const struct dp_code code = exchange->manifest->code;
    const int width = dp_code_width(code);
    const size_t slice_size = least(LARGEST_SLICE, MEMORY_BUDGET / (uint64_t)(width * (code.data + 1)));
    struct role *roles = DP_NEW_ARRAY(exchange->dirs->heap, struct role, width);
    for (int position = 0; position < width; position++)
        cast(exchange, &roles[position], position, slice_size);

    const uint64_t own_size = exchange->manifest->members[exchange->member].size;
    struct run run = {
        .exchange = exchange, .weight = dp_part_weight(exchange->dirs, own_size), .error = error};
    self->realm->weigh_frames(self, run.weight);
    for (uint64_t start = 0; for_each_slice(&run, roles, start, start_slice); start += slice_size) {
        for (int i = 0; i < width; i++)
            await_slice(self, &roles[i]);
        for_each_slice(&run, roles, start, compute_slice);
    }
    self->realm->weigh_frames(self, dp_plain_weight(exchange->dirs));

    for (int i = 0; i < width; i++) {
        dp_free(roles[i].buffer);
        dp_free(roles[i].requests);
        dp_free(roles[i].tables);
    }
    dp_free(roles);
    return !run.has_failed;
}
