#include "base/os/environment.h"

#include <fnmatch.h>
#include <string.h>

static bool is_set_among(const char *variable, char *const *settings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (settings[i][0] == variable[0] && strncmp(settings[i], variable, strcspn(variable, "=") + 1) == 0)
            return true;
    return false;
}

static bool is_kept(const char *variable, struct dp_words patterns)
{
    if (patterns.count == 0)
        return true;
    char *name = dp_format(NULL, "%.*s", (int)strcspn(variable, "="), variable);
    bool fits = false;
    for (size_t i = 0; !fits && i < patterns.count; i++)
        fits = fnmatch(patterns.items[i], name, 0) == 0;
    dp_free(name);
    return fits;
}

char **dp_environment_change(struct dp_heap *heap, char *const *inherited,
                             const struct dp_environment_changes *changes)
{
    const struct dp_words settings = changes->settings;
    size_t inherited_count = 0;
    while (inherited && inherited[inherited_count])
        inherited_count++;
    char **list = DP_NEW_ARRAY(heap, char *, inherited_count + settings.count + 1), **next = list;
    for (size_t i = 0; i < inherited_count; i++)
        if (is_kept(inherited[i], changes->kept) &&
            !is_set_among(inherited[i], settings.items, settings.count))
            *next++ = inherited[i];
    for (size_t i = 0; i < settings.count; i++)
        if (!is_set_among(settings.items[i], settings.items + i + 1, settings.count - i - 1))
            *next++ = settings.items[i];
    return list;
}
