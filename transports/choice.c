/* Which transports a live job uses. */
#include "transports/transport.h"

#include "base/text/text.h"

#include <string.h>

static const struct dp_transport *const live[] = {&dp_shm_transport, &dp_tcp_transport};

static const struct dp_transport *named(const char *name)
{
    for (size_t i = 0; i < DP_COUNT_OF(live); i++)
        if (strcmp(name, live[i]->name) == 0)
            return live[i];
    return NULL;
}

const struct dp_transport *const *dp_live_transports(struct dp_heap *heap, const char *names,
                                                     struct dp_error *error)
{
    const struct dp_words words = dp_split(heap, names, ", ");
    const struct dp_transport **chosen = DP_NEW_ARRAY(heap, const struct dp_transport *, words.count + 1);
    bool is_valid = words.count > 0;
    for (size_t i = 0; i < words.count; i++) {
        chosen[i] = named(words.items[i]);
        is_valid = is_valid && chosen[i];
        for (size_t j = 0; j < i; j++)
            is_valid = is_valid && chosen[j] != chosen[i];
    }
    if (is_valid)
        return chosen;
    dp_error_set(error, "'%s' is not shm, tcp, or both with a comma between", names);
    return NULL;
}
