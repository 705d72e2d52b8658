#include "checkpoint/erasure/code.h"

#include <isa-l/erasure_code.h>
#include <string.h>

enum { TABLE_BYTES_PER_COEFFICIENT = 32 };

static int least(int one, int other)
{
    return one < other ? one : other;
}

static int wanted_parity(const struct dp_config *config)
{
    return config->redundancy == DP_REDUNDANCY_RS ? config->parity : 1;
}

/* For two members or more. */
static struct dp_code code_for(const struct dp_config *config, int members)
{
    if (config->redundancy == DP_REDUNDANCY_PARTNER)
        return (struct dp_code){.level = DP_LEVEL_PARTNER, .members = members, .data = 1, .parity = 1};
    const int parity = least(wanted_parity(config), members - 1);
    const enum dp_level level = config->redundancy == DP_REDUNDANCY_RS ? DP_LEVEL_RS : DP_LEVEL_XOR;
    return (struct dp_code){(int32_t)level, members, members - parity, parity};
}

bool dp_code_is_valid(struct dp_code code)
{
    return code.level >= DP_LEVEL_PARTNER && code.level <= DP_LEVEL_RS && code.members <= DP_MOST_MEMBERS &&
           code.data >= 1 && code.data < code.members && code.parity >= 1 &&
           code.parity <= code.members - code.data;
}

bool dp_code_find_sources(struct dp_code code, const unsigned char *holdings, int stripe, int *sources)
{
    int found = 0;
    for (int position = 0; position < dp_code_width(code) && found < code.data; position++)
        if (holdings[dp_code_holder(code, stripe, position)] & dp_code_holding(code, position))
            sources[found++] = position;
    return found == code.data;
}

bool dp_code_can_rebuild(struct dp_code code, const unsigned char *holdings, int member)
{
    int sources[DP_MOST_MEMBERS];
    for (int position = 0; position < code.data; position++)
        if (!dp_code_find_sources(code, holdings, dp_code_stripe(code, member, position), sources))
            return false;
    return true;
}

unsigned char *dp_code_tables(struct dp_code code, const int *sources, int target, struct dp_heap *heap)
{
    /* Row p of the generator gives position p from the data chunks. */
    const size_t data = (size_t)code.data;
    unsigned char *generator = dp_alloc(heap, ((size_t)dp_code_width(code) + 2 * data + 1) * data);
    unsigned char *known = generator + (size_t)dp_code_width(code) * data, *inverse = known + data * data,
                  *coefficients = inverse + data * data;
    gf_gen_cauchy1_matrix(generator, dp_code_width(code), code.data);
    if (code.parity == 1)
        memset(generator + data * data, 1, data);
    for (size_t i = 0; i < data; i++)
        memcpy(known + i * data, generator + (size_t)sources[i] * data, data);
    const int status = gf_invert_matrix(known, inverse, code.data);
    DP_ASSERT(status == 0);
    for (size_t i = 0; i < data; i++)
        for (size_t j = 0; j < data; j++)
            coefficients[i] ^= gf_mul(generator[(size_t)target * data + j], inverse[j * data + i]);
    unsigned char *tables = dp_alloc(heap, data * TABLE_BYTES_PER_COEFFICIENT);
    ec_init_tables(code.data, 1, coefficients, tables);
    dp_free(generator);
    return tables;
}

/* The nodes that have ranks, in order. */
struct census {
    int nodes;
    int *order;          /* of each of the job's nodes among these */
    int *first_position; /* how many ranks the nodes before have; one more entry closes the last node */
};

static struct census take_census(const int *node_of_rank, int ranks, struct dp_heap *heap)
{
    int bound = 0;
    for (int rank = 0; rank < ranks; rank++)
        bound = node_of_rank[rank] < bound ? bound : node_of_rank[rank] + 1;
    struct census census = {.order = DP_NEW_ARRAY(heap, int, bound),
                            .first_position = DP_NEW_ARRAY(heap, int, bound + 1)};
    for (int rank = 0; rank < ranks; rank++)
        census.order[node_of_rank[rank]]++;
    for (int node = 0; node < bound; node++) {
        const int population = census.order[node];
        census.order[node] = census.nodes;
        if (population > 0) {
            census.first_position[census.nodes + 1] = census.first_position[census.nodes] + population;
            census.nodes++;
        }
    }
    return census;
}

/* The ranks of neighbouring nodes, listed node by node. They are dealt out to as many sets as the fullest
 * node has ranks, so those of one node all go to different sets. */
struct block {
    int first_position, ranks, sets;
};

static struct block block_of(const struct census *census, int index, int blocks)
{
    const int first = (int)((int64_t)census->nodes * index / blocks);
    const int end = (int)((int64_t)census->nodes * (index + 1) / blocks);
    struct block block = {census->first_position[first],
                          census->first_position[end] - census->first_position[first], 1};
    for (int node = first; node < end; node++)
        if (census->first_position[node + 1] - census->first_position[node] > block.sets)
            block.sets = census->first_position[node + 1] - census->first_position[node];
    return block;
}

/* Blocks of at most group_size nodes, unless that would leave one too small for its parity. */
static int count_blocks(const struct dp_config *config, int nodes)
{
    const int blocks =
        least((nodes + config->group_size - 1) / config->group_size, nodes / (wanted_parity(config) + 1));
    return blocks > 0 ? blocks : 1;
}

static void join_set(struct dp_redundancy_set *set, struct block block, const int *rank_at, int position)
{
    set->index = (position - block.first_position) / block.sets;
    for (int i = (position - block.first_position) % block.sets; i < block.ranks; i += block.sets)
        set->ranks[set->code.members++] = rank_at[block.first_position + i];
}

struct dp_redundancy_set dp_find_redundancy_set(const struct dp_config *config, const int *node_of_rank,
                                                int ranks, int rank, struct dp_heap *heap)
{
    const struct census census = take_census(node_of_rank, ranks, heap);
    int *rank_at = DP_NEW_ARRAY(heap, int, ranks + census.nodes), *placed_count = rank_at + ranks;
    int own_position = 0;
    for (int other = 0; other < ranks; other++) {
        const int node = census.order[node_of_rank[other]],
                  position = census.first_position[node] + placed_count[node]++;
        rank_at[position] = other;
        own_position = other == rank ? position : own_position;
    }
    struct dp_redundancy_set set = {.nodes = census.nodes, .smallest_set = ranks};
    const int blocks = count_blocks(config, census.nodes);
    for (int i = 0; i < blocks; i++) {
        const struct block block = block_of(&census, i, blocks);
        set.smallest_set = least(set.smallest_set, block.ranks / block.sets);
        if (block.ranks < 2 * block.sets)
            set.unprotected_ranks += 2 * block.sets - block.ranks;
        if (own_position >= block.first_position && own_position < block.first_position + block.ranks)
            join_set(&set, block, rank_at, own_position);
    }
    if (set.code.members > 1)
        set.code = code_for(config, set.code.members);
    dp_free(rank_at);
    dp_free(census.order);
    dp_free(census.first_position);
    return set;
}
