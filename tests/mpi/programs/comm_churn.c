/* Makes and frees communicators of several shapes, and checks that the heap does not grow with the rounds.
 * Usage: comm_churn ROUNDS */
#include "realm/realm.h"
#include "support/require.h"

static long blocks_held(void)
{
    long count = 0;
    DP_LIST_EACH (link, &dp_self->heap.blocks)
        count++;
    return count;
}

static void churn(MPI_Comm parent, int rounds)
{
    const int rank = rank_in(parent), size = size_of(parent);
    for (int round = 0; round < rounds; round++) {
        MPI_Comm copy, column;
        MPI_Comm_dup(parent, &copy);
        MPI_Comm_split(copy, rank % 2, -rank, &column);
        REQUIRE_EQUAL(rank_in(column), (size - 1 - rank) / 2);
        MPI_Comm_free(&copy);
        MPI_Comm_free(&column);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    REQUIRE_EQUAL(argc, 2);
    churn(MPI_COMM_SELF, 1);
    const long before = blocks_held();
    churn(MPI_COMM_SELF, atoi(argv[1]));

    /* Early messages from other ranks hold a few. */
    REQUIRE(blocks_held() < before + 100);
    churn(MPI_COMM_WORLD, atoi(argv[1]) / 100 + 1);
    return finish();
}
