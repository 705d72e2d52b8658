#include "study/scenario/environment.h"

#include "checkpoint/config.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *dp_checkpoint_variable(struct dp_heap *heap, const char *key)
{
    char *name = dp_format(heap, "VELOC_%s", key);
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return name;
}

struct dp_words dp_checkpoint_variables(struct dp_heap *heap)
{
    const struct dp_words keys = dp_split(heap, dp_config_keys(heap), " ");
    struct dp_words names = {0};
    for (size_t i = 0; i < keys.count; i++) {
        const char *name = dp_checkpoint_variable(heap, keys.items[i]);
        if (getenv(name))
            dp_words_add(heap, &names, name, strlen(name));
    }
    return names;
}

void dp_unset_checkpoint_variables(struct dp_heap *heap)
{
    const struct dp_words names = dp_checkpoint_variables(heap);
    for (size_t i = 0; i < names.count; i++)
        unsetenv(names.items[i]);
}
