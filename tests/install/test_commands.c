/* What the commands say of themselves: help, man pages, completion, and nothing fancy off a terminal. */
#include "support/harness.h"

#include <string.h>

/* Calls `check` with the name of each subcommand that `doppel --help` lists. */
static void for_each_subcommand(void (*check)(const char *name))
{
    const char *names = run("doppel --help | sed -nE '/^Example/q; s/^  ([a-z]+) .*/\\1/p'").out;
    assert_contains(names, "\nwhatif\n");
    for (const char *end; (end = strchr(names, '\n')); names = end + 1)
        check(text("%.*s", (int)(end - names), names));
}

static const char *words_of(const char *command)
{
    return run("%s | tr -d '`' | tr -s ' \\n' '  '", command).out;
}

/* The page must hold each line of the help, however it is folded. */
static void check_help_and_page(const char *command, const char *page)
{
    const struct result help = run("%s --help", command);
    assert_status(help, 0);
    assert_string_equal(help.err, "");
    assert_contains(help.out, text("Usage: %s", command));
    const char *example = strstr(help.out, "\nExample");
    assert_contains(example ? example : text("%s has no example", page), text("  %s", command));

    const char *format =
        text("groff -man -ww -Tascii -P-cbou -rLL=5000n \"$BUILD/share/man/man1/%s.1\"", page);
    assert_string_equal(run("%s", format).err, "");
    const char *shown = words_of(format);
    const char *lines =
        run("%s --help | tr -d '`' | tr -s ' ' | sed -E 's/^(Usage:|Examples?:)? ?//'", command).out;
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        assert_contains(shown, text("%.*s", (int)(end - lines), lines));
}

static void check_subcommand(const char *name)
{
    check_help_and_page(text("doppel %s", name), text("doppel-%s", name));
}

static void every_command_has_help_with_an_example_and_a_page(void **state)
{
    (void)state;
    require_command("groff");
    check_help_and_page("doppel", "doppel");
    check_help_and_page("doppelcc", "doppelcc");
    check_help_and_page("doppelcxx", "doppelcxx");
    for_each_subcommand(check_subcommand);
}

static void the_version_names_simgrid_and_hwloc(void **state)
{
    (void)state;
    assert_string_equal(run("doppel --version").out, text("doppel " DOPPEL_VERSION "\nSimGrid %shwloc %s",
                                                          run("pkg-config --modversion simgrid").out,
                                                          run("pkg-config --modversion hwloc").out));
}

/* What bash would offer for the last of `words`, one to a line. */
static const char *offers(const char *words)
{
    write_file("complete", "source \"$BUILD/share/bash-completion/completions/doppel\"\n"
                           "COMP_WORDS=(\"$@\") COMP_CWORD=$(($# - 1))\n"
                           "_doppel \"$1\" \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"\n"
                           "for word in \"${COMPREPLY[@]}\"; do echo \"$word\"; done\n");
    const struct result result = run("bash complete doppel %s", words);
    assert_string_equal(result.err, "");
    return result.out;
}

static void check_is_offered(const char *name)
{
    assert_contains(offers(text("%.2s", name)), text("%s\n", name));
}

static void completion_follows_the_help(void **state)
{
    (void)state;
    for_each_subcommand(check_is_offered);
    assert_string_equal(offers("run -n 4 --oversub"), "--oversubscribe\n");
    assert_string_equal(offers("run --param shm.eager_l"), "shm.eager_limit\n");
    assert_string_equal(offers("whatif a.xml --shar"), "--shard\n");
    assert_string_equal(offers("whatif a.xml --oversub"), "");
    assert_string_equal(offers("explore --oversub"), "--oversubscribe\n");
    assert_string_equal(offers("map --oversub"), "--oversubscribe\n");
    assert_string_equal(offers("map --js"), "--json\n");
    assert_string_equal(offers("vm st"), "start\nstop\n");
    assert_string_equal(offers("run --platform ''"), "");
    assert_string_equal(offers("nonsense --"), "");
}

static void progress_shows_only_on_a_terminal(void **state)
{
    (void)state;
    write_file("study", "exec doppel whatif \"$SHIPPED/../ping.xml\" --out \"$1\"\n");
    assert_contains(run("TERM=xterm script -qec 'sh study terminal' /dev/null").out, "\r\033[K");
    assert_lacks(run("TERM=dumb script -qec 'sh study dumb' /dev/null").out, "\033");
    const struct result piped =
        run("TERM=xterm sh study piped 2>&1 && doppel test \"$SHIPPED/../ping.xml\" 2>&1");
    assert_status(piped, 0);
    assert_null(strpbrk(piped.out, "\r\033"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_command_has_help_with_an_example_and_a_page),
        TEST(the_version_names_simgrid_and_hwloc),
        TEST(completion_follows_the_help),
        TEST(progress_shows_only_on_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
