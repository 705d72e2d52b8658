/* The queues of matching, against a plain array that is searched from its start. */
#include "support/harness.h"

#include "base/random.h"
#include "message/endpoint/matching.h"

#include <string.h>

enum { MOST_ENTRIES = 300 };

static struct dp_match_key draw_key(struct dp_random *random, bool is_receive)
{
    struct dp_match_key key;
    key.context = (uint32_t)dp_random_below(random, 2);
    key.source = (int)dp_random_below(random, 6);
    key.tag = (int)dp_random_below(random, 12);
    if (key.tag == 11)
        key.tag = DP_ANY_TAG - 1;
    if (is_receive && dp_random_below(random, 8) == 0)
        key.source = DP_ANY_SOURCE;
    if (is_receive && dp_random_below(random, 8) == 0)
        key.tag = DP_ANY_TAG;
    return key;
}

static bool fits(struct dp_match_key receive, struct dp_match_key message)
{
    if (receive.source == DP_ANY_SOURCE)
        receive.source = message.source;
    if (receive.tag == DP_ANY_TAG && message.tag >= 0)
        receive.tag = message.tag;
    return memcmp(&receive, &message, sizeof receive) == 0;
}

struct model {
    struct dp_match *entries[MOST_ENTRIES + 1]; /* ending in null */
    size_t count;
};

static size_t search_model(const struct model *model, struct dp_match_key key, bool holds_receives)
{
    size_t place = 0;
    while (place < model->count &&
           !(holds_receives ? fits(model->entries[place]->key, key) : fits(key, model->entries[place]->key)))
        place++;
    return place;
}

static void remove_at(struct dp_match_queue *queue, struct model *model, size_t place)
{
    dp_match_remove(queue, model->entries[place]);
    dp_free(model->entries[place]);
    memmove(&model->entries[place], &model->entries[place + 1],
            (model->count-- - place) * sizeof *model->entries);
}

static void play(bool holds_receives)
{
    struct dp_random random = dp_random_stream(holds_receives, "matching");
    struct dp_match_queue queue;
    struct model model = {0};
    dp_match_queue_init(&queue, NULL, holds_receives);
    for (int step = 0; step < soak(100000, 10000000); step++) {
        const bool is_growing = step / 2000 % 2 == 0;
        if (dp_random_below(&random, 10) < (is_growing ? 7u : 1u) && model.count < MOST_ENTRIES) {
            struct dp_match *entry = model.entries[model.count++] = DP_NEW(NULL, struct dp_match);
            entry->key = draw_key(&random, holds_receives);
            dp_match_add(&queue, entry);
        } else if (dp_random_below(&random, 10) == 0 && model.count) {
            remove_at(&queue, &model, dp_random_below(&random, model.count));
        } else {
            const struct dp_match_key key = draw_key(&random, !holds_receives);
            const size_t place = search_model(&model, key, holds_receives);
            assert_ptr_equal(dp_match_search(&queue, &key), model.entries[place]);
            if (place < model.count)
                remove_at(&queue, &model, place);
        }
        for (size_t i = 0; step % 500 == 0 && i <= model.count; i++)
            assert_ptr_equal(dp_match_next(&queue, i ? model.entries[i - 1] : NULL), model.entries[i]);
    }
    assert_true(queue.filed_so_far > 0);
    while (model.count)
        remove_at(&queue, &model, 0);
    assert_int_equal(queue.index.count, 0);
    dp_map_clear(&queue.index);
}

static void a_message_finds_the_oldest_receive(void **state)
{
    (void)state;
    play(true);
}

static void a_receive_finds_the_oldest_message(void **state)
{
    (void)state;
    play(false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_finds_the_oldest_receive),
        cmocka_unit_test(a_receive_finds_the_oldest_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
