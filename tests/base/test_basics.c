#include "base/map.h"
#include "base/random.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "support/harness.h"

#include <math.h>

static void times_and_sizes_are_read_with_their_units(void **state)
{
    (void)state;
    const struct {
        const char *text;
        double seconds;
    } times[] = {{"2", 2},      {"1.5ms", 1.5e-3}, {"3 us", 3e-6},   {"1e3ns", 1e-6},
                 {"2min", 120}, {" 1h ", 3600},    {"30d", 2592000}, {"1y", 31536000}};
    struct dp_error error;
    double value;
    for (size_t i = 0; i < DP_COUNT_OF(times); i++) {
        assert_true(dp_parse_time(times[i].text, &value, &error));
        assert_near(value, times[i].seconds, times[i].seconds * 1e-12);
    }
    const char *not_times[] = {"",    "s",    "-1s",   "5m",   "1 h 2", "inf",
                               "nan", "0x10", "1e999", "1,5s", "1e308y"};
    for (size_t i = 0; i < DP_COUNT_OF(not_times); i++)
        assert_false(dp_parse_time(not_times[i], &value, &error));

    int64_t bytes;
    assert_true(dp_parse_size("1.5MiB", &bytes, &error));
    assert_int_equal(bytes, 1572864);
    assert_true(dp_parse_size("4kB", &bytes, &error));
    assert_int_equal(bytes, 4000);
    assert_false(dp_parse_size("4k", &bytes, &error));
    assert_true(dp_parse_rate("8Gbps", &value, &error));
    assert_near(value, 1e9, 0);
    assert_string_equal(dp_time_label(90).text, "90 s");
    assert_string_equal(dp_time_label(9000).text, "2.5 h");
    assert_string_equal(dp_size_label(3 << 20).text, "3 MiB");
}

static void the_map_agrees_with_an_array(void **state)
{
    (void)state;
    enum { KEYS = 300 };
    void *model[KEYS] = {0};
    struct dp_map map = {0};
    struct dp_random random = dp_random_stream(1, "map");
    for (int step = 0; step < 100000; step++) {
        const uint64_t key = dp_random_below(&random, KEYS);
        assert_ptr_equal(dp_map_get(&map, key), model[key]);
        if (dp_random_below(&random, 2)) {
            model[key] = &model[step % KEYS];
            dp_map_put(&map, key, model[key]);
        } else {
            assert_ptr_equal(dp_map_remove(&map, key), model[key]);
            model[key] = NULL;
        }
    }
    dp_map_clear(&map);
}

static void streams_differ_by_seed_and_purpose(void **state)
{
    (void)state;
    struct dp_random streams[] = {dp_random_stream(1, "a"), dp_random_stream(1, "a"),
                                  dp_random_stream(2, "a"), dp_random_stream(1, "b")};
    const uint64_t first = dp_random_next(&streams[0]);
    assert_true(dp_random_next(&streams[1]) == first);
    assert_true(dp_random_next(&streams[2]) != first);
    assert_true(dp_random_next(&streams[3]) != first);

    int above_mean = 0;
    for (int i = 0; i < 100000; i++)
        above_mean += dp_random_exponential(&streams[0], 5) > 5;
    assert_near(above_mean / 1e5, exp(-1), 0.006);
}

static void only_a_near_name_is_suggested(void **state)
{
    (void)state;
    struct dp_suggestion near = {.typed = "Restart"}, far = {.typed = "banana"};
    const char *names[] = {"n", "report", "restarts", "restart-time"};
    for (size_t i = 0; i < DP_COUNT_OF(names); i++) {
        dp_suggest(&near, names[i]);
        dp_suggest(&far, names[i]);
    }
    assert_string_equal(near.hint, " (did you mean 'restarts'?)");
    assert_string_equal(far.hint, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_and_sizes_are_read_with_their_units),
        cmocka_unit_test(the_map_agrees_with_an_array),
        cmocka_unit_test(streams_differ_by_seed_and_purpose),
        cmocka_unit_test(only_a_near_name_is_suggested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
