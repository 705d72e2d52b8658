/* MPI_Dims_create: a number as a product of factors that are as close to each other as can be. */
#include "mpi/topologies/topologies.h"

#include <limits.h>

enum {
    MOST_FACTORS = 31,   /* an int has fewer above 1, so any more are 1 */
    MOST_DIVISORS = 1600 /* of any int */
};

struct search {
    int divisors[MOST_DIVISORS]; /* ascending */
    int divisor_count, factor_count;
    int trial[MOST_FACTORS], best[MOST_FACTORS]; /* descending */
    int best_spread;
};

static void list_divisors(struct search *search, int number)
{
    for (int small = 1; small <= number / small; small++)
        if (number % small == 0)
            search->divisors[search->divisor_count++] = small;
    for (int i = search->divisor_count - 1; i >= 0; i--)
        if (number / search->divisors[i] != search->divisors[i])
            search->divisors[search->divisor_count++] = number / search->divisors[i];
}

static bool power_reaches(int base, int exponent, int target)
{
    int64_t power = 1;
    while (exponent-- > 0 && power < target)
        power *= base;
    return power >= target;
}

/* Of two equal spreads, the better has the larger factors, counting from the least. MPICH agrees. */
static bool trial_is_better(const struct search *search, int spread)
{
    int i = search->factor_count - 1;
    while (i > 0 && search->trial[i] == search->best[i])
        i--;
    return spread < search->best_spread || search->trial[i] > search->best[i];
}

/* Tries each way of making `rest` from the factors at `position` and after, none being above `limit`. */
static void try_factors(struct search *search, int position, int rest, int limit)
{
    if (position == search->factor_count) {
        const int spread = search->trial[0] - search->trial[position - 1];
        if (trial_is_better(search, spread)) {
            search->best_spread = spread;
            memcpy(search->best, search->trial, sizeof search->best);
        }
        return;
    }
    for (int i = 0; i < search->divisor_count && search->divisors[i] <= limit; i++) {
        const int factor = search->trial[position] = search->divisors[i];
        if (rest % factor == 0 && search->trial[0] - factor <= search->best_spread &&
            power_reaches(factor, search->factor_count - position, rest))
            try_factors(search, position + 1, rest / factor, factor);
    }
}

/* Counts the dimensions that are left to choose, and divides `rest` by the others. */
static bool take_given(struct dp_mpi_call *call, int ndims, const int dims[], int *rest, int *free_count)
{
    const int nnodes = *rest;
    for (int i = 0; i < ndims; i++) {
        if (dims[i] < 0)
            return dp_mpi_fail(call, DP_MPI_ERR_DIMS, "dims[%d] is %d", i, dims[i]);
        if (dims[i] == 0)
            ++*free_count;
        else if (*rest % dims[i] == 0)
            *rest /= dims[i];
        else
            return dp_mpi_fail(call, DP_MPI_ERR_DIMS, "the given dimensions do not divide %d nodes", nnodes);
    }
    return *free_count > 0 || *rest == 1 ||
           dp_mpi_fail(call, DP_MPI_ERR_DIMS, "the given dimensions do not make %d nodes", nnodes);
}

static void choose_free(int ndims, int dims[], int product, int free_count)
{
    struct search search = {.factor_count = free_count < MOST_FACTORS ? free_count : MOST_FACTORS,
                            .best_spread = INT_MAX};
    list_divisors(&search, product);
    try_factors(&search, 0, product, product);
    for (int i = 0, next = 0; i < ndims; i++)
        if (dims[i] == 0)
            dims[i] = next < search.factor_count ? search.best[next++] : 1;
}

void dp_mpi_dims_create(struct dp_mpi_call *call, int nnodes, int ndims, int dims[])
{
    int rest = nnodes, free_count = 0;
    if (nnodes < 1)
        dp_mpi_fail(call, DP_MPI_ERR_ARG, "nnodes is %d", nnodes);
    else if (take_given(call, ndims, dims, &rest, &free_count) && free_count > 0)
        choose_free(ndims, dims, rest, free_count);
}
