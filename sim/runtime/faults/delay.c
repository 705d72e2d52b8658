#include "runtime/faults/delay.h"

#include "base/text/units.h"

#include <limits.h>
#include <string.h>

static bool parse_key(char *word, struct dp_delay *delay, struct dp_error *error)
{
    enum { FROM, TO, FRAME, BY };
    char *value = strchr(word, '=');
    if (!value)
        return DP_FAIL(error, "'%s' is not KEY=VALUE", word);
    *value++ = '\0';
    int key;
    if (!dp_parse_choice(word, "from|to|frame|by", &key, error))
        return false;
    if (key == BY)
        return dp_parse_time(value, &delay->seconds, error);
    int64_t number;
    if (!dp_parse_integer(value, key == FRAME, INT_MAX, &number, error))
        return false;
    int *const fields[] = {[FROM] = &delay->from, [TO] = &delay->to, [FRAME] = &delay->frame};
    *fields[key] = (int)number;
    return true;
}

bool dp_parse_delay(struct dp_options *options, void *field, const char *value, struct dp_error *error)
{
    (void)field;
    struct dp_delay delay = {.from = DP_DELAY_ANY, .to = DP_DELAY_ANY, .frame = DP_DELAY_ANY};
    const struct dp_words words = dp_split(options->heap, value, " \t\r\n");
    for (size_t i = 0; i < words.count; i++)
        if (!parse_key(words.items[i], &delay, error))
            return DP_FAIL_WITHIN(error, "'%s'", value);
    if (delay.seconds == 0)
        return DP_FAIL(error, "'%s' needs a time above 0, as in by=5ms", value);
    DP_APPEND(options->heap, options->delays, options->delay_count, delay);
    return true;
}

bool dp_parse_unbuffered(struct dp_options *options, void *field, const char *value, struct dp_error *error)
{
    (void)options;
    int is_wanted;
    return dp_parse_choice(value, "false|true", &is_wanted, error) &&
           (!is_wanted || (dp_params_set(field, "shm.eager_limit", "0", error) &&
                           dp_params_set(field, "net.eager_limit", "0", error)));
}
