/* Random groups, and communicators made from them, against plain lists of world ranks. Every rank draws the
 * same numbers. Usage: mpi_groups [ROUNDS] */
#include "support/require.h"

#include <string.h>

enum { MOST_RANKS = 64 };

struct model {
    int size, members[MOST_RANKS];
};

static MPI_Group world_group;
static int world_rank, world_size;
static unsigned short seed[3] = {1, 2, 3};

static int draw(int limit)
{
    return (int)(nrand48(seed) % limit);
}

static int index_in(const struct model *model, int member)
{
    for (int i = 0; i < model->size; i++)
        if (model->members[i] == member)
            return i;
    return MPI_UNDEFINED;
}

/* Appends the members of `from` that are in `filter`, or those that are not. */
static struct model sifted(struct model result, const struct model *from, const struct model *filter,
                           bool wanted)
{
    for (int i = 0; i < from->size; i++)
        if ((index_in(filter, from->members[i]) != MPI_UNDEFINED) == wanted)
            result.members[result.size++] = from->members[i];
    return result;
}

static void check_group(MPI_Group group, const struct model *model)
{
    int size, rank, all[MOST_RANKS], translated[MOST_RANKS];
    MPI_Group_size(group, &size);
    MPI_Group_rank(group, &rank);
    REQUIRE_EQUAL(size, model->size);
    REQUIRE_EQUAL(rank, index_in(model, world_rank));
    for (int i = 0; i < world_size; i++)
        all[i] = i;
    MPI_Group_translate_ranks(world_group, world_size, all, group, translated);
    for (int i = 0; i < world_size; i++)
        REQUIRE_EQUAL(translated[i], index_in(model, i));
}

static void check_and_free_group(MPI_Group group, struct model model)
{
    check_group(group, &model);
    MPI_Group_free(&group);
    REQUIRE(group == MPI_GROUP_NULL);
}

static void check_and_free_comm(MPI_Comm comm, const struct model *model)
{
    REQUIRE_EQUAL(comm == MPI_COMM_NULL, index_in(model, world_rank) == MPI_UNDEFINED);
    if (comm == MPI_COMM_NULL)
        return;
    int members[MOST_RANKS];
    REQUIRE_EQUAL(size_of(comm), model->size);
    MPI_Allgather(&world_rank, 1, MPI_INT, members, 1, MPI_INT, comm);
    REQUIRE(memcmp(members, model->members, model->size * sizeof *members) == 0);
    MPI_Group group;
    MPI_Comm_group(comm, &group);
    MPI_Comm_free(&comm);
    check_and_free_group(group, *model);
}

static struct model whole_world(void)
{
    struct model world = {.size = world_size};
    for (int i = 0; i < world_size; i++)
        world.members[i] = i;
    return world;
}

static MPI_Group draw_list(struct model *model)
{
    *model = whole_world();
    model->size = draw(world_size + 1);
    for (int i = 0; i < model->size; i++) {
        const int other = i + draw(world_size - i), member = model->members[other];
        model->members[other] = model->members[i];
        model->members[i] = member;
    }
    const struct model world = whole_world();
    MPI_Group group;
    MPI_Group_excl(world_group, model->size, model->members, &group);
    check_and_free_group(group, sifted((struct model){0}, &world, model, false));
    MPI_Group_incl(world_group, model->size, model->members, &group);
    return group;
}

static MPI_Group draw_range(struct model *model)
{
    const int first = draw(world_size), last = draw(world_size);
    int range[1][3] = {{first, last, (1 + draw(3)) * (last < first ? -1 : 1)}};
    model->size = (last - first) / range[0][2] + 1;
    for (int i = 0; i < model->size; i++)
        model->members[i] = first + i * range[0][2];
    const struct model world = whole_world();
    MPI_Group group;
    MPI_Group_range_excl(world_group, 1, range, &group);
    check_and_free_group(group, sifted((struct model){0}, &world, model, false));
    MPI_Group_range_incl(world_group, 1, range, &group);
    return group;
}

static int likeness(const struct model *one, const struct model *other)
{
    if (one->size != other->size || sifted((struct model){0}, one, other, false).size > 0)
        return MPI_UNEQUAL;
    return memcmp(one->members, other->members, one->size * sizeof(int)) == 0 ? MPI_IDENT : MPI_SIMILAR;
}

/* Splits a communicator that is not the world's, so that the two kinds of rank differ. */
static void check_split(MPI_Comm comm, const struct model *parent)
{
    enum { KEYS = 4 };
    int colours[MOST_RANKS], keys[MOST_RANKS];
    for (int i = 0; i < parent->size; i++) {
        colours[i] = draw(5) ? draw(2) * 1000 : MPI_UNDEFINED;
        keys[i] = draw(KEYS) - 1;
    }
    const int me = index_in(parent, world_rank);
    if (me == MPI_UNDEFINED)
        return;
    struct model expected = {0};
    for (int key = -1; key < KEYS; key++)
        for (int i = 0; i < parent->size; i++)
            if (keys[i] == key && colours[i] == colours[me] && colours[i] != MPI_UNDEFINED)
                expected.members[expected.size++] = parent->members[i];
    MPI_Comm part;
    MPI_Comm_split(comm, colours[me], keys[me], &part);
    check_and_free_comm(part, &expected);
}

static void play_round(void)
{
    struct model one, other;
    MPI_Group first = draw(2) ? draw_list(&one) : draw_range(&one);
    MPI_Group second = draw(2) ? draw_list(&other) : draw_range(&other), result;

    MPI_Group_union(first, second, &result);
    check_and_free_group(result, sifted(one, &other, &one, false));
    MPI_Group_intersection(first, second, &result);
    check_and_free_group(result, sifted((struct model){0}, &one, &other, true));
    MPI_Group_difference(first, second, &result);
    check_and_free_group(result, sifted((struct model){0}, &one, &other, false));
    int comparison;
    MPI_Group_compare(first, second, &comparison);
    REQUIRE_EQUAL(comparison, likeness(&one, &other));

    MPI_Comm by_all, by_members = MPI_COMM_NULL;
    MPI_Comm_create(MPI_COMM_WORLD, first, &by_all);
    if (index_in(&other, world_rank) != MPI_UNDEFINED)
        MPI_Comm_create_group(MPI_COMM_WORLD, second, 7, &by_members);
    check_and_free_group(first, one);
    check_and_free_group(second, other);
    check_split(by_all, &one);
    check_and_free_comm(by_all, &one);
    check_and_free_comm(by_members, &other);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    world_rank = rank_in(MPI_COMM_WORLD);
    world_size = size_of(MPI_COMM_WORLD);
    REQUIRE(world_size <= MOST_RANKS);
    MPI_Comm_group(MPI_COMM_WORLD, &world_group);

    int nobody = MPI_PROC_NULL, translated;
    MPI_Group_translate_ranks(world_group, 1, &nobody, world_group, &translated);
    REQUIRE_EQUAL(translated, MPI_PROC_NULL);
    check_group(MPI_GROUP_EMPTY, &(struct model){0});
    for (int rounds = argc > 1 ? atoi(argv[1]) : 30; rounds > 0; rounds--)
        play_round();
    MPI_Group_free(&world_group);
    return finish();
}
