/* Every collective against a reference model, with seeded roots, sizes, datatypes, operators and forms.
 *
 *     mpi_collectives [SEED [ROUNDS]]         small random sizes, on communicators of every size up to the
 * job's mpi_collectives SEED ROUNDS BYTES...    these sizes, on all the job's ranks
 *
 * Without a seed it reduces only datatypes whose data starts at their address, so that MPICH can run
 * it too. */
#include "collective_model.h"

#include <stdio.h>

enum { MAX_RANKS = 64, EVERYONE = -1 };

/* A part for each rank, and the arguments that describe them, which must last until the call is done. */
struct table {
    struct view parts[MAX_RANKS];
    int counts[MAX_RANKS], displacements[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];
};

/* One call of one collective. All ranks draw the same one, except for their layouts. */
struct trial {
    const char *name;
    uint64_t seed, shared_state, own_state;
    MPI_Comm comm;
    int rank, size, root;
    int words; /* in a part; the most, if `is_uneven` */
    bool is_uneven, is_blocking, is_in_place;
    struct area areas[2];
    struct table tables[2];
    int area_count, table_count;
    MPI_Request request;
};

#define CALL(trial, blocking, nonblocking, ...)                  \
    ((trial)->is_blocking ? blocking(__VA_ARGS__, (trial)->comm) \
                          : nonblocking(__VA_ARGS__, (trial)->comm, &(trial)->request))

static MPI_Op addition, composition;
static bool reduces_any_layout;

static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15U + 1;
    return (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9U;
}

static int draw(uint64_t *state, int bound)
{
    *state = mix(*state);
    return (int)((*state >> 33) % (uint64_t)bound);
}

static uint64_t pair_seed(const struct trial *trial, int from, int to)
{
    return mix(trial->seed + (uint64_t)(from + 1) * 1000 + (uint64_t)(to + 1));
}

static uint32_t word_at(uint64_t seed, int index)
{
    return (uint32_t)(seed >> 32) + (uint32_t)index * 2654435761U;
}

/* The same both ways, as an exchange in place needs. Uneven parts are often empty, and always whole items. */
static int words_between(const struct trial *trial, int one, int other)
{
    if (!trial->is_uneven)
        return trial->words;
    uint64_t state = pair_seed(trial, one, other) + pair_seed(trial, other, one);
    const int step = trial->words % 2 ? 1 : 2;
    return draw(&state, 4) == 0 ? 0 : draw(&state, trial->words + 1) / step * step;
}

static const struct layout *draw_layout(const struct trial *trial, uint64_t *state)
{
    const int choices = trial->words % 2 ? SINGLE_WORD_LAYOUTS : LAYOUT_COUNT;
    return &layouts[draw(state, 3) == 0 ? 0 : draw(state, choices)];
}

static struct area add_area(struct trial *trial, long reach)
{
    return trial->areas[trial->area_count++] = new_area(reach);
}

static struct table *add_table(struct trial *trial)
{
    return &trial->tables[trial->table_count++];
}

static struct view view_as(struct trial *trial, const struct layout *layout, int words)
{
    return (struct view){add_area(trial, (long)words / layout->words * layout->extent), layout, 0, words};
}

static struct view new_view(struct trial *trial, int words)
{
    return view_as(trial, draw_layout(trial, &trial->own_state), words);
}

static void put_message(const struct trial *trial, struct view view, int from, int to, enum moment moment)
{
    const uint64_t seed = pair_seed(trial, from, to);
    for (int i = 0; i < view.words; i++)
        put_word(view, i, word_at(seed, i), moment);
}

/* The parts between `partner` and each rank, with one layout. Uneven ones may have gaps and
 * start anywhere. */
static struct table *lay_out(struct trial *trial, int partner)
{
    struct table *table = add_table(trial);
    const struct layout *layout = draw_layout(trial, &trial->own_state);
    const bool is_scattered = trial->is_uneven && draw(&trial->own_state, 2);
    const int first = is_scattered ? draw(&trial->own_state, trial->size) : 0;
    int items = 0;
    for (int i = 0; i < trial->size; i++) {
        const int rank = (first + i) % trial->size;
        items += is_scattered ? draw(&trial->own_state, 3) : 0;
        table->parts[rank] = (struct view){.layout = layout,
                                           .displacement = (long)items * layout->extent,
                                           .words = words_between(trial, partner, rank)};
        table->displacements[rank] = items;
        items += table->counts[rank] = items_of(table->parts[rank]);
    }
    const struct area area = add_area(trial, (long)items * layout->extent);
    for (int rank = 0; rank < trial->size; rank++)
        table->parts[rank].area = area;
    return table;
}

/* This rank's parts, each with a layout of its own. */
static struct table *lay_out_typed(struct trial *trial)
{
    struct table *table = add_table(trial);
    const int slot = 10 * trial->words + MARGIN;
    const struct area area = add_area(trial, (long)slot * trial->size);
    for (int rank = 0; rank < trial->size; rank++) {
        const struct layout *layout = draw_layout(trial, &trial->own_state);
        table->displacements[rank] = slot * rank + (layout->extent < 0 ? 10 * trial->words : 0);
        table->parts[rank] =
            (struct view){area, layout, table->displacements[rank], words_between(trial, trial->rank, rank)};
        table->counts[rank] = items_of(table->parts[rank]);
        table->types[rank] = layout->type;
    }
    return table;
}

/* A buffer as MPI takes it. What the standard says is ignored is nonsense. */
struct arguments {
    void *address;
    int count;
    MPI_Datatype type;
    const int *counts, *displacements;
    const MPI_Datatype *types;
};

#define IGNORED(where) ((struct arguments){.address = (where), .count = -1, .type = MPI_DATATYPE_NULL})
#define ONE(buffer) (buffer).address, (buffer).count, (buffer).type
#define MANY(buffer) (buffer).address, (buffer).counts, (buffer).displacements, (buffer).type
#define TYPED(buffer) (buffer).address, (buffer).counts, (buffer).displacements, (buffer).types

static struct arguments of_view(struct view view)
{
    return (struct arguments){
        .address = address_of(view), .count = items_of(view), .type = view.layout->type};
}

static struct arguments of_table(const struct table *table)
{
    struct arguments arguments = of_view(table->parts[0]);
    arguments.counts = table->counts;
    arguments.displacements = table->displacements;
    arguments.types = table->types;
    return arguments;
}

/* This rank's own part, to or from `hub`. */
static struct arguments own_part(struct trial *trial, int hub, enum moment moment)
{
    if (trial->is_in_place && (hub == EVERYONE || hub == trial->rank))
        return IGNORED(MPI_IN_PLACE);
    const struct view view = new_view(trial, words_between(trial, hub, trial->rank));
    put_message(trial, view, trial->rank, hub, moment);
    return of_view(view);
}

/* The parts of all ranks, at `hub`. */
static struct arguments all_parts(struct trial *trial, int hub, enum moment moment)
{
    if (hub != EVERYONE && hub != trial->rank)
        return IGNORED(NULL);
    const struct table *table = lay_out(trial, hub);
    for (int rank = 0; rank < trial->size; rank++)
        put_message(trial, table->parts[rank], rank, hub,
                    trial->is_in_place && rank == trial->rank ? THROUGHOUT : moment);
    return of_table(table);
}

static void barrier(struct trial *trial)
{
    trial->is_blocking ? MPI_Barrier(trial->comm) : MPI_Ibarrier(trial->comm, &trial->request);
}

static void bcast(struct trial *trial)
{
    const struct view view = new_view(trial, trial->words);
    put_message(trial, view, trial->root, EVERYONE, trial->rank == trial->root ? THROUGHOUT : AFTER);
    CALL(trial, MPI_Bcast, MPI_Ibcast, ONE(of_view(view)), trial->root);
}

static void gather(struct trial *trial)
{
    const struct arguments mine = own_part(trial, trial->root, THROUGHOUT);
    const struct arguments all = all_parts(trial, trial->root, AFTER);
    if (trial->is_uneven)
        CALL(trial, MPI_Gatherv, MPI_Igatherv, ONE(mine), MANY(all), trial->root);
    else
        CALL(trial, MPI_Gather, MPI_Igather, ONE(mine), ONE(all), trial->root);
}

static void scatter(struct trial *trial)
{
    const struct arguments mine = own_part(trial, trial->root, AFTER);
    const struct arguments all = all_parts(trial, trial->root, THROUGHOUT);
    if (trial->is_uneven)
        CALL(trial, MPI_Scatterv, MPI_Iscatterv, MANY(all), ONE(mine), trial->root);
    else
        CALL(trial, MPI_Scatter, MPI_Iscatter, ONE(all), ONE(mine), trial->root);
}

static void allgather(struct trial *trial)
{
    const struct arguments mine = own_part(trial, EVERYONE, THROUGHOUT);
    const struct arguments all = all_parts(trial, EVERYONE, AFTER);
    if (trial->is_uneven)
        CALL(trial, MPI_Allgatherv, MPI_Iallgatherv, ONE(mine), MANY(all));
    else
        CALL(trial, MPI_Allgather, MPI_Iallgather, ONE(mine), ONE(all));
}

static void exchange(struct trial *trial, bool is_typed)
{
    const struct table *incoming = is_typed ? lay_out_typed(trial) : lay_out(trial, trial->rank);
    const struct table *outgoing = incoming;
    if (!trial->is_in_place)
        outgoing = is_typed ? lay_out_typed(trial) : lay_out(trial, trial->rank);
    for (int rank = 0; rank < trial->size; rank++) {
        put_message(trial, outgoing->parts[rank], trial->rank, rank, THROUGHOUT);
        put_message(trial, incoming->parts[rank], rank, trial->rank, AFTER);
    }
    const struct arguments sent = trial->is_in_place ? IGNORED(MPI_IN_PLACE) : of_table(outgoing);
    const struct arguments received = of_table(incoming);
    if (is_typed)
        CALL(trial, MPI_Alltoallw, MPI_Ialltoallw, TYPED(sent), TYPED(received));
    else if (trial->is_uneven)
        CALL(trial, MPI_Alltoallv, MPI_Ialltoallv, MANY(sent), MANY(received));
    else
        CALL(trial, MPI_Alltoall, MPI_Ialltoall, ONE(sent), ONE(received));
}

static void alltoall(struct trial *trial)
{
    exchange(trial, false);
}

static void alltoallw(struct trial *trial)
{
    exchange(trial, true);
}

/* What a rank gets from a reduction: some words of the vector, over the first ranks. With no
 * ranks, nothing. */
struct share {
    int first, words, ranks;
};

struct reduction {
    const struct layout *layout;
    MPI_Op op;
    void *operand, *result;
    int count;
};

static struct reduction prepare_reduction(struct trial *trial, int words, struct share share)
{
    const struct layout *layout = draw_layout(trial, &trial->shared_state);
    if (!reduces_any_layout && layout->offsets[0] != 0)
        layout = layouts;
    const bool commutes = draw(&trial->shared_state, 2);
    const struct view operand = view_as(trial, layout, words);
    put_message(trial, operand, trial->rank, EVERYONE, THROUGHOUT);

    struct view result = trial->is_in_place ? operand : view_as(trial, layout, share.words);
    uint64_t seeds[MAX_RANKS];
    for (int rank = 0; rank < share.ranks; rank++)
        seeds[rank] = pair_seed(trial, rank, EVERYONE);
    for (int i = 0; share.ranks > 0 && i < share.words; i++) {
        uint32_t total = word_at(seeds[0], share.first + i);
        for (int rank = 1; rank < share.ranks; rank++)
            total = (commutes ? add : compose)(total, word_at(seeds[rank], share.first + i));
        put_word(result, i, total, AFTER);
    }
    return (struct reduction){.layout = layout,
                              .op = !commutes           ? composition
                                    : layout == layouts ? MPI_SUM
                                                        : addition,
                              .operand = trial->is_in_place ? MPI_IN_PLACE : address_of(operand),
                              .result = address_of(result),
                              .count = items_of(operand)};
}

#define VECTOR(r) (r).operand, (r).result, (r).count, (r).layout->type, (r).op

static struct reduction reduction_over(struct trial *trial, int ranks)
{
    return prepare_reduction(trial, trial->words, (struct share){0, trial->words, ranks});
}

static void reduce(struct trial *trial)
{
    const bool is_root = trial->rank == trial->root;
    trial->is_in_place &= is_root;
    struct reduction reduction = reduction_over(trial, is_root ? trial->size : 0);
    if (!is_root)
        reduction.result = NULL;
    CALL(trial, MPI_Reduce, MPI_Ireduce, VECTOR(reduction), trial->root);
}

static void allreduce(struct trial *trial)
{
    const struct reduction reduction = reduction_over(trial, trial->size);
    CALL(trial, MPI_Allreduce, MPI_Iallreduce, VECTOR(reduction));
}

static void scan(struct trial *trial)
{
    const struct reduction reduction = reduction_over(trial, trial->rank + 1);
    CALL(trial, MPI_Scan, MPI_Iscan, VECTOR(reduction));
}

static void exscan(struct trial *trial)
{
    const struct reduction reduction = reduction_over(trial, trial->rank);
    CALL(trial, MPI_Exscan, MPI_Iexscan, VECTOR(reduction));
}

static void reduce_scatter(struct trial *trial)
{
    struct share share = {.words = words_between(trial, EVERYONE, trial->rank), .ranks = trial->size};
    int words = 0;
    for (int rank = 0; rank < trial->size; rank++) {
        if (rank == trial->rank)
            share.first = words;
        words += words_between(trial, EVERYONE, rank);
    }
    const struct reduction reduction = prepare_reduction(trial, words, share);
    int *counts = add_table(trial)->counts;
    for (int rank = 0; rank < trial->size; rank++)
        counts[rank] = words_between(trial, EVERYONE, rank) / reduction.layout->words;
    if (trial->is_uneven)
        CALL(trial, MPI_Reduce_scatter, MPI_Ireduce_scatter, reduction.operand, reduction.result, counts,
             reduction.layout->type, reduction.op);
    else
        CALL(trial, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, reduction.operand, reduction.result,
             counts[0], reduction.layout->type, reduction.op);
}

static const struct collective {
    const char *name;
    void (*start)(struct trial *trial);
    bool is_uneven;
} collectives[] = {
    {"Barrier", barrier, false},
    {"Bcast", bcast, false},
    {"Gather", gather, false},
    {"Gatherv", gather, true},
    {"Scatter", scatter, false},
    {"Scatterv", scatter, true},
    {"Allgather", allgather, false},
    {"Allgatherv", allgather, true},
    {"Alltoall", alltoall, false},
    {"Alltoallv", alltoall, true},
    {"Alltoallw", alltoallw, true},
    {"Reduce", reduce, false},
    {"Allreduce", allreduce, false},
    {"Scan", scan, false},
    {"Exscan", exscan, false},
    {"Reduce_scatter_block", reduce_scatter, false},
    {"Reduce_scatter", reduce_scatter, true},
};

enum { COLLECTIVE_COUNT = sizeof collectives / sizeof *collectives, BATCH = 4 };

static int draw_words(uint64_t *state, int ranks)
{
    const int bounds[] = {3, 2 * ranks, 80, 300};
    return draw(state, bounds[draw(state, 4)]);
}

/* `words` is negative for a random size. */
static void start_trial(struct trial *trial, MPI_Comm comm, const struct collective *collective,
                        uint64_t seed, int words)
{
    *trial = (struct trial){.name = collective->name,
                            .seed = seed,
                            .shared_state = seed,
                            .comm = comm,
                            .is_uneven = collective->is_uneven,
                            .request = MPI_REQUEST_NULL};
    MPI_Comm_rank(comm, &trial->rank);
    MPI_Comm_size(comm, &trial->size);
    trial->own_state = mix(seed ^ (uint64_t)(trial->rank + 1));
    trial->root = draw(&trial->shared_state, trial->size);
    trial->words = words < 0 ? draw_words(&trial->shared_state, trial->size) : words;
    trial->is_blocking = draw(&trial->shared_state, 2);
    trial->is_in_place = draw(&trial->shared_state, 3) == 0;
    collective->start(trial);
}

static void finish_trial(struct trial *trial)
{
    MPI_Wait(&trial->request, MPI_STATUS_IGNORE);
    for (int i = 0; i < trial->area_count; i++) {
        if (close_area(trial->areas[i]))
            continue;
        printf("%s is wrong at rank %d of %d: root %d, %d words%s%s\n", trial->name, trial->rank, trial->size,
               trial->root, trial->words, trial->is_blocking ? "" : ", nonblocking",
               trial->is_in_place ? ", in place" : "");
        fflush(stdout);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* Each collective, `rounds` times. A batch is under way at once, and each rank finishes it in its
 * own order. */
static void try_all(MPI_Comm comm, uint64_t *state, int rounds, int words)
{
    struct trial trials[BATCH];
    for (int first = 0; first < rounds * COLLECTIVE_COUNT; first += BATCH) {
        for (int i = 0; i < BATCH; i++) {
            const int kind = (first + i) / rounds % COLLECTIVE_COUNT;
            start_trial(&trials[i], comm, &collectives[kind], (uint64_t)draw(state, INT32_MAX), words);
        }
        for (int i = 0; i < BATCH; i++)
            finish_trial(&trials[(trials[0].rank + i) % BATCH]);
    }
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size > MAX_RANKS)
        MPI_Abort(MPI_COMM_WORLD, 2);
    make_layouts();
    reduces_any_layout = argc > 1;
    MPI_Op_create(add_items, 1, &addition);
    MPI_Op_create(compose_items, 0, &composition);

    uint64_t state = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    const int rounds = argc > 2 ? atoi(argv[2]) : 10;
    for (int i = 3; i < argc; i++)
        try_all(MPI_COMM_WORLD, &state, rounds, atoi(argv[i]) / WORD);
    for (int cut = 0; argc <= 3 && cut <= size / 2; cut++) {
        MPI_Comm side;
        MPI_Comm_split(MPI_COMM_WORLD, rank < cut, (int)(mix(state + (uint64_t)rank) >> 40), &side);
        try_all(side, &state, rounds, -1);
        MPI_Comm_free(&side);
    }

    MPI_Op_free(&addition);
    MPI_Op_free(&composition);
    for (int i = 1; i < LAYOUT_COUNT; i++)
        MPI_Type_free(&layouts[i].type);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        puts("ok");
    return MPI_Finalize();
}
