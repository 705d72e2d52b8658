/* Other people's programs, from Debian's packages, behave as they do under MPICH. */
#include "support/examples.h"
#include "support/fortran.h"

#include <string.h>

#define MPICH_DOC EXAMPLES "/mpich/examples/"
#define LAM EXAMPLES "/lam4-dev/examples/main/"

#define MPICH "UCX_TLS=sm,self timeout 100 mpiexec.mpich -hosts 127.0.0.1 -launcher fork"
#define DOPPEL "ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 doppel run" /* their leaks are their own */

static const char *const realms[] = {LIVE_SHM, SIMULATED};

/* Builds ./ours and ./theirs. */
static void build(const char *source)
{
    require_command("mpicc.mpich");
    require_examples();
    const bool is_c = strcmp(strrchr(source, '.'), ".c") == 0;
    assert_status(run("%s -w %s -o ours && %s -w %s -o theirs -lm", is_c ? "doppelcc" : "doppelfc", source,
                      is_c ? "mpicc.mpich" : "mpif90.mpich", source),
                  0);
}

/* Without the order of the ranks' lines, host names, times and the digits that the order of a sum decides. */
static const char *essence(const char *output)
{
    write_file("output", output);
    return run("sed -E 's/ on [^ ]+$//; /^wall clock/d; s/(\\.[0-9]{6})[0-9]+/\\1/g' output | sort").out;
}

static void compare(const char *source, int ranks, const char *input)
{
    build(source);
    write_file("input", input);
    const struct result theirs = run(MPICH " -n %d ./theirs < input", ranks);
    assert_string_not_equal(theirs.out, "");
    for (size_t i = 0; i < sizeof realms / sizeof *realms; i++) {
        const struct result ours = run(DOPPEL " %s -n %d ./ours < input", realms[i], ranks);
        assert_status(ours, theirs.status);
        assert_string_equal(essence(ours.out), essence(theirs.out));
    }
}

static void mpichs_examples_print_the_same(void **state)
{
    (void)state;
    compare(MPICH_DOC "hellow.c", 3, "");
    compare(MPICH_DOC "cpi.c", 3, "");
    compare(MPICH_DOC "icpi.c", 2, "100\n1000\n0\n");
    compare(MPICH_DOC "srtest.c", 3, "");
}

static void mpichs_fortran_examples_print_the_same(void **state)
{
    (void)state;
    require_fortran();
    compare(MPICH_DOC "f77/hellow.f", 3, "");
    compare(MPICH_DOC "f77/fpi.f", 3, "100\n1000\n0\n");
    compare(MPICH_DOC "f90/pi3f90.f90", 2, "100\n0\n");
}

static void lams_examples_print_the_same(void **state)
{
    (void)state;
    compare(LAM "hello/hello.c", 2, "");
    compare(LAM "ring/ring.c", 3, "");
    compare(LAM "pi/cpi.c", 2, "");
    compare(LAM "alltoall/alltoall.c", 3, "");
    compare(LAM "trivial/trivialc.c", 2, "");
}

/* Without -i it would listen on a socket. */
static void pmandel_draws_the_same_picture(void **state)
{
    (void)state;
    static const char arguments[] = "-i -xscale 40 -yscale 40 < input -out";
    build(MPICH_DOC "pmandel.c");
    write_file("input", "-2 -1.5 1 1.5 100\n0 0 0 0 0\n");
    assert_status(run(MPICH " -n 2 ./theirs %s theirs.ppm", arguments), 0);
    for (size_t i = 0; i < sizeof realms / sizeof *realms; i++) {
        assert_status(run(DOPPEL " %s -n 3 ./ours %s ours.ppm", realms[i], arguments), 0);
        assert_status(run("cmp ours.ppm theirs.ppm && rm ours.ppm"), 0);
    }
}

static void a_status_after_finalize_is_the_jobs(void **state)
{
    (void)state;
    compare(MPICH_DOC "developers/exittest.c", 2, "");
}

static void a_rank_that_exits_ends_ranks_that_never_would(void **state)
{
    build(MPICH_DOC "developers/crashtest.c");
    const struct result result = run(DOPPEL " %s -n 3 ./ours", realm(state));
    assert_status(result, 256 - 5);
    assert_contains(result.out, "rank 2 crashing\n");
}

static void an_endless_job_can_be_stopped(void **state)
{
    build(MPICH_DOC "developers/infloop.c");
    write_file("output", "");
    assert_status(
        run(DOPPEL
            " %s -n 2 ./ours > output & until grep -q i=1 output; do sleep 0.05; done; kill $!; wait $!",
            realm(state)),
        128 + 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(mpichs_examples_print_the_same),
        TEST(mpichs_fortran_examples_print_the_same),
        TEST(lams_examples_print_the_same),
        TEST(pmandel_draws_the_same_picture),
        TEST(a_status_after_finalize_is_the_jobs),
        TEST_IN_BOTH_REALMS(a_rank_that_exits_ends_ranks_that_never_would),
        TEST_IN_BOTH_REALMS(an_endless_job_can_be_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
