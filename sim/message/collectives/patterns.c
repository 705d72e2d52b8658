#include "message/collectives/patterns.h"

struct dp_parts dp_equal_parts(const struct dp_comm *comm, struct dp_buffer each)
{
    return (struct dp_parts){.whole = dp_buffer_slice(each, 0, each.count * (size_t)comm->size),
                             .count = comm->size};
}

static size_t start_of(const struct dp_parts *parts, size_t index)
{
    if (parts->starts)
        return parts->starts[index];
    const size_t share = parts->whole.count / (size_t)parts->count;
    const size_t left_over = parts->whole.count % (size_t)parts->count;
    return index * share + (index < left_over ? index : left_over);
}

struct dp_buffer dp_parts_cut(const struct dp_parts *parts, struct dp_buffer whole, struct dp_span span)
{
    if (span.end - span.first == parts->count)
        return whole;
    const size_t start = start_of(parts, (size_t)span.first);
    return dp_buffer_slice(whole, (ptrdiff_t)start, start_of(parts, (size_t)span.end) - start);
}

struct dp_buffer dp_parts_at(const struct dp_parts *parts, int index)
{
    return parts->listed ? parts->listed[index] : dp_parts_span(parts, (struct dp_span){index, index + 1});
}

void dp_tree_init(struct dp_tree *tree, const struct dp_comm *comm, int root)
{
    struct dp_span span = {0, comm->size};
    int leader = root;
    tree->parent = DP_NOBODY;
    tree->span = span;
    tree->child_count = 0;

    /* The leader of a span keeps its own half, and hands the other to that half's first member. */
    while (span.end - span.first > 1) {
        const int middle = span.end - (span.end - span.first) / 2;
        const struct dp_span lower = {span.first, middle}, upper = {middle, span.end};
        const struct dp_span handed = leader < middle ? upper : lower;
        if (comm->rank == leader)
            tree->children[tree->child_count++] = handed;
        if (comm->rank == handed.first) {
            tree->parent = leader;
            tree->span = handed;
        }
        span = comm->rank < middle ? lower : upper;
        if (span.first == handed.first)
            leader = handed.first;
    }
}
