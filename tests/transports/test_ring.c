/* The shared-memory ring, and the handshake by which its ends wake each other. */
#include "support/harness.h"

#include "base/random.h"
#include "transports/shm/doorbell.h"

enum { CAPACITY = 4096 };

struct pair {
    alignas(DP_CACHE_LINE) unsigned char bytes[CAPACITY];
    _Atomic uint64_t released;
    struct dp_ring writer, reader;
};

static void open_at(struct pair *pair, uint64_t position)
{
    *pair = (struct pair){.released = position};
    pair->writer = pair->reader = (struct dp_ring){.bytes = pair->bytes,
                                                   .capacity = CAPACITY,
                                                   .released = &pair->released,
                                                   .position = position,
                                                   .last_released = position};
}

static bool offer(struct pair *pair, const void *bytes, size_t size)
{
    if (!dp_ring_has_room(&pair->writer, size))
        return false;
    memcpy(dp_ring_claim(&pair->writer, size), bytes, size);
    dp_ring_commit(&pair->writer, size);
    return true;
}

static void expect_frame(struct pair *pair, const void *bytes, size_t expected_size)
{
    size_t size = 0;
    const void *frame = dp_ring_peek(&pair->reader, &size);
    assert_non_null(frame);
    assert_int_equal(size, expected_size);
    assert_memory_equal(frame, bytes, size);
    dp_ring_release(&pair->reader, size);
}

static void pass_through(struct pair *pair, const void *bytes, size_t size)
{
    assert_true(offer(pair, bytes, size));
    expect_frame(pair, bytes, size);
    assert_null(dp_ring_peek(&pair->reader, &size));
}

static void any_frame_fits_an_empty_ring_as_positions_wrap(void **state)
{
    (void)state;
    struct dp_random random = dp_random_stream(1, "ring");
    uint64_t noise[CAPACITY / sizeof(uint64_t)];
    for (size_t i = 0; i < DP_COUNT_OF(noise); i++)
        noise[i] = dp_random_next(&random);

    const uint64_t starts[] = {0, (UINT64_C(1) << 32) - 8 * CAPACITY, UINT64_MAX - 8 * CAPACITY + 1};
    for (size_t start = 0; start < DP_COUNT_OF(starts); start++) {
        struct pair pair;
        open_at(&pair, starts[start]);
        for (size_t i = 0; i < 5000; i++) {
            const size_t largest = dp_ring_max_frame(CAPACITY);
            pass_through(&pair, noise + i % 64, i % 3 ? 1 + dp_random_below(&random, largest) : largest);
        }
    }
}

static void a_full_ring_refuses_and_overwrites_nothing(void **state)
{
    (void)state;
    struct pair pair;
    open_at(&pair, 0);
    int count = 0;
    while (offer(&pair, &count, sizeof count))
        count++;
    assert_int_equal(count, CAPACITY / DP_CACHE_LINE);
    for (int i = 0; i < count; i++)
        expect_frame(&pair, &i, sizeof i);
    pass_through(&pair, &count, sizeof count);
}

static void old_bytes_are_never_taken_for_a_record(void **state)
{
    (void)state;
    struct pair pair;
    open_at(&pair, 0);
    /* Wherever the frame starts a line, it spells the header that the next lap will look for there. */
    uint64_t forgery[8 * DP_CACHE_LINE / sizeof(uint64_t)];
    for (size_t i = 0; i < DP_COUNT_OF(forgery); i++)
        forgery[i] = UINT64_C(8) << 32 | dp_record_stamp(CAPACITY + DP_RECORD_HEADER + i * sizeof(uint64_t));
    pass_through(&pair, forgery, sizeof forgery);
    for (int i = 0; i < 2 * CAPACITY / DP_CACHE_LINE; i++)
        pass_through(&pair, &i, sizeof i);
}

static void a_want_is_met_once_and_only_by_its_kind(void **state)
{
    (void)state;
    _Atomic unsigned wanted = 0;
    assert_false(dp_take_want(&wanted, DP_WANT_FRAME, false));
    dp_want(&wanted, DP_WANT_FRAME);
    assert_false(dp_take_want(&wanted, DP_WANT_ROOM, false));
    assert_true(dp_take_want(&wanted, DP_WANT_FRAME, false));
    assert_false(dp_take_want(&wanted, DP_WANT_FRAME, false));
}

static void a_call_forbids_sleep_or_ends_it(void **state)
{
    (void)state;
    struct dp_doorbell bell = {0};
    assert_false(dp_doorbell_call(&bell, 63));
    assert_false(dp_doorbell_retire(&bell));
    dp_doorbell_rise(&bell);
    assert_int_equal(dp_doorbell_take_calls(&bell), UINT64_C(1) << 63);
    assert_true(dp_doorbell_retire(&bell));
    assert_true(dp_doorbell_call(&bell, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_frame_fits_an_empty_ring_as_positions_wrap),
        cmocka_unit_test(a_full_ring_refuses_and_overwrites_nothing),
        cmocka_unit_test(old_bytes_are_never_taken_for_a_record),
        cmocka_unit_test(a_want_is_met_once_and_only_by_its_kind),
        cmocka_unit_test(a_call_forbids_sleep_or_ends_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
