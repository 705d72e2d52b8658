/* mpi.h, and its agreement with the library. */
#include "support/harness.h"

static void it_compiles_in_every_dialect(void **state)
{
    (void)state;
    static const char *const compilers[] = {"doppelcc -std=c89 -x c",
                                            "doppelcc -std=c17 -Wstrict-prototypes -x c",
                                            "doppelcxx -std=c++98 -x c++", "doppelcxx -std=c++20 -x c++"};
    write_file("twice", "#include <mpi.h>\n#include <mpi.h>\n"
                        "#if MPI_VERSION != 5 || MPI_SUCCESS != 0\n#error\n#endif\n"
                        "MPI_Comm world = MPI_COMM_WORLD;\n");
    for (size_t i = 0; i < sizeof compilers / sizeof *compilers; i++)
        assert_status(run("%s -pedantic -Wall -Wextra -Wundef -Werror -fsyntax-only twice", compilers[i]), 0);
}

static void it_declares_exactly_what_the_library_defines(void **state)
{
    (void)state;
    assert_status(run("doppelcc -E -P \"$SOURCE/sim/include/mpi.h\" | tr '\\n;' ' \\n' | grep -v typedef |"
                      "grep -oE 'P?MPI_[A-Za-z0-9_]+ *\\(' | tr -d ' (' | sort > declared"),
                  0);
    assert_status(run("nm -D --defined-only \"$BUILD/lib/libmpi_abi.so.1\" > symbols &&"
                      "sed -nE 's/.* (T (PMPI_.*)|W (MPI_.*))/\\2\\3/p' symbols | sort > defined"),
                  0);
    assert_contains(read_file("declared"), "\nPMPI_Send\n");
    assert_lacks(read_file("symbols"), " T MPI_");
    assert_status(run("diff declared defined"), 0);
}

static void the_manual_lists_exactly_what_it_declares(void **state)
{
    (void)state;
    assert_status(
        run("sed -nE 's/^DOPPEL_MPI\\([A-Za-z_]+, ([A-Za-z0-9_]+),.*/\\1/p' \"$SOURCE/sim/include/mpi.h\" |"
            "grep -vE '_(toint|fromint|c2f|f2c)$' | sort > declared"),
        0);
    assert_status(run("sed -n '/^## Calls/,/^## [^C]/p' \"$SOURCE/docs/reference/mpi.md\" | grep '^|' | cut "
                      "-d '|' -f 3 |"
                      "grep -oE '\\b[A-Z][a-z0-9_]+' | grep -vx Calls | sort > listed"),
                  0);
    assert_contains(read_file("declared"), "\nSend\n");
    assert_status(run("diff declared listed"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(it_compiles_in_every_dialect),
        TEST(it_declares_exactly_what_the_library_defines),
        TEST(the_manual_lists_exactly_what_it_declares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
