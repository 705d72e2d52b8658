#include "base/text/hostlist.h"
#include "support/harness.h"

static struct dp_heap heap;

static const char *printed(struct dp_words names)
{
    struct dp_text list = {.heap = &heap};
    dp_hostlist_print(&list, (const char *const *)names.items, names.count);
    return list.bytes;
}

static struct dp_words expanded(const char *list)
{
    struct dp_words names = {0};
    struct dp_error error;
    if (!dp_hostlist_expand(&heap, list, 2000, &names, &error))
        fail_msg("%s", error.text);
    return names;
}

static void assert_same_names(struct dp_words actual, struct dp_words expected)
{
    assert_int_equal(actual.count, expected.count);
    for (size_t i = 0; i < actual.count; i++)
        assert_string_equal(actual.items[i], expected.items[i]);
}

static void brackets_stand_for_ranges(void **state)
{
    (void)state;
    assert_same_names(expanded("a,r[1-2]n[09-10,3].x"),
                      dp_split(&heap, "a r1n09.x r1n10.x r1n3.x r2n09.x r2n10.x r2n3.x", " "));
    assert_int_equal(expanded("node-[0-1023]").count, 1024);
    assert_string_equal(printed(expanded("node-[0-1023]")), "node-[0-1023]");
    assert_string_equal(printed(expanded("n3,n1,n2,login,m08.x,m09.x,m10.x,k7")),
                        "n[3,1-2],login,m[08-10].x,k7");

    struct dp_text ranges = {.heap = &heap};
    dp_ranges_print(&ranges, (const int[]){0, 1, 2, 8, 4, 5}, 6);
    assert_string_equal(ranges.bytes, "0-2,8,4-5");
}

static void what_is_printed_reads_back(void **state)
{
    (void)state;
    const struct dp_words pool = expanded("n[8-11],n[008-011],n[09-10],n[0-1]x,n,m[0-1],[1-2],n12345678901");
    for (size_t first = 0; first < pool.count; first++) {
        for (size_t second = 0; second < pool.count; second++) {
            char *names[] = {pool.items[first], pool.items[second], pool.items[(second + 1) % pool.count]};
            const struct dp_words three = {.items = names, .count = 3};
            assert_same_names(expanded(printed(three)), three);
        }
    }
}

static void malformed_lists_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "empty"},
        {"a,,b", "empty"},
        {"a[1", "rising"},
        {"a]", "no '['"},
        {"a[]", "rising"},
        {"a[3-1]", "rising"},
        {"a[1,]", "rising"},
        {"a[x]", "rising"},
        {"a[1[2]]", "rising"},
        {"a[1-2-3]", "rising"},
        {"a[0-999999999]", "more than 100 names"},
    };
    for (size_t i = 0; i < DP_COUNT_OF(cases); i++) {
        struct dp_words names = {0};
        struct dp_error error;
        assert_false(dp_hostlist_expand(&heap, cases[i][0], 100, &names, &error));
        assert_contains(error.text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(brackets_stand_for_ranges), TEST(what_is_printed_reads_back),
                                       TEST(malformed_lists_are_refused)};
    dp_heap_init(&heap);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    dp_heap_release(&heap);
    return failures;
}
