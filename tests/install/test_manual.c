/* The commands that the README and the tutorial show do what they say, the manual's links lead
 * somewhere, and its generated pages are current. */
#include "base/params.h"
#include "support/harness.h"

/* A block that follows a line such as "`app.c`:" is that file. The sh blocks together are PAGE.sh. */
static void extract(const char *page, const char *script)
{
    assert_status(run("awk -v script=%s '/^`[a-z.]+`:$/ { name = substr($0, 2, length - 3) }"
                      "/^```/ { file = file ? \"\" : $0 == \"```sh\" ? script : name; next }"
                      "file && !/^.\\/bootstrap/ { print >file }' \"$SOURCE/%s\"",
                      script, page),
                  0);
}

static void the_tutorial_leads_to_its_answers(void **state)
{
    (void)state;
    extract("docs/guide/tutorial.md", "tutorial.sh");
    const struct result result = run("sh -e tutorial.sh");
    assert_status(result, 0);
    assert_contains(result.out, "sum 803040\nsum 803040\n");
    assert_contains(result.err, "version 80");
    assert_contains(result.out, "The best is every=10,");
    assert_contains(result.out, "found one\n");
    assert_contains(result.out, "it fails every time\nok ");
}

static void the_readmes_commands_run(void **state)
{
    (void)state;
    extract("docs/guide/tutorial.md", "tutorial.sh");
    extract("README.md", "readme.sh");
    const struct result result =
        run("ln -s \"$SOURCE/platforms\" \"$SOURCE/scenarios\" . && sh -e readme.sh");
    assert_status(result, 0);
    assert_contains(result.out, "sum 3441600\nsum 172080\n");
    assert_contains(result.out, "The best is");
}

static void every_link_has_its_page_and_heading(void **state)
{
    (void)state;
    const struct result broken =
        run("cd \"$SOURCE\" && grep -oHE '\\]\\([^):]+\\)' README.md CHANGELOG.md docs/*/*.md | tr -d '])' | "
            "tr ':(' '  ' |"
            "while read -r page link; do"
            "  file=${link%%%%#*}; target=$(dirname $page)/${file:-$(basename $page)};"
            "  case $link in"
            "  *'#'*) sed -n 's/^#* //p' $target | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\\n-' | grep -qx -e "
            "\"${link#*#}\" ;;"
            "  *) test -e $target ;;"
            "  esac || echo $page $link; echo >&2; done");
    assert_string_equal(broken.out, "");
    assert_true(count_of(broken.err, "\n") > 50);
    /* Only docs/ is installed, so no link may leave it. */
    assert_string_equal(run("grep -F '](../../' \"$SOURCE\"/docs/*/*.md").out, "");
}

static void the_generated_pages_are_current(void **state)
{
    (void)state;
    assert_status(run("\"$SOURCE/tests/install/make-reference\" \"$BUILD\" ."), 0);
    assert_int_equal(count_of(read_file("parameters.md"), "\n| `"), dp_param_count);
    assert_int_equal(count_of(read_file("options.md"), "\n| `"),
                     count_of(run("doppel run --help").out, "\n  -"));
    assert_status(
        run("for page in options.md parameters.md; do diff \"$SOURCE/docs/reference/$page\" $page || "
            "{ echo 'Run tests/install/make-reference build docs/reference'; exit 1; }; done"),
        0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_tutorial_leads_to_its_answers),
        TEST(the_readmes_commands_run),
        TEST(every_link_has_its_page_and_heading),
        TEST(the_generated_pages_are_current),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
