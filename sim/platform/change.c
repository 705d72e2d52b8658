#include "platform/change.h"

#include "base/text/units.h"

#include <fnmatch.h>
#include <string.h>

static const struct {
    const char *name;
    bool (*parse)(const char *text, double *value, struct dp_error *error);
} quantities[] = {
    [DP_LINK_BANDWIDTH] = {"link-bandwidth", dp_parse_rate},
    [DP_LINK_LATENCY] = {"link-latency", dp_parse_time},
    [DP_HOST_SPEED] = {"host-speed", dp_parse_speed},
    [DP_DISK_BANDWIDTH] = {"disk-bandwidth", dp_parse_rate},
};

const char *dp_quantity_name(enum dp_quantity quantity)
{
    return quantities[quantity].name;
}

bool dp_quantity_parse(enum dp_quantity quantity, const char *text, double *value, struct dp_error *error)
{
    return quantities[quantity].parse(text, value, error);
}

bool dp_changes_add(struct dp_heap *heap, struct dp_changes *changes, enum dp_quantity quantity,
                    const char *text, struct dp_error *error)
{
    const char *equals = strrchr(text, '=');
    char *value = dp_copy_text(heap, equals ? equals + 1 : text);
    struct dp_change change = {.quantity = quantity,
                               .pattern = equals ? dp_format(heap, "%.*s", (int)(equals - text), text) : "*",
                               .is_factor = *value && value[strlen(value) - 1] == 'x'};
    if (change.is_factor)
        value[strlen(value) - 1] = '\0';
    if (change.is_factor ? !dp_parse_number(value, &change.value, error)
                         : !dp_quantity_parse(quantity, value, &change.value, error))
        return false;
    if (change.value == 0 && quantity != DP_LINK_LATENCY)
        return DP_FAIL(error, "it must be above 0");
    DP_APPEND(heap, changes->items, changes->count, change);
    return true;
}

bool dp_change_names(const struct dp_change *change, const char *id)
{
    return fnmatch(change->pattern, id, 0) == 0;
}

double dp_changes_apply(struct dp_changes changes, enum dp_quantity quantity, const char *id, double value,
                        bool *has_applied)
{
    for (size_t i = 0; i < changes.count; i++) {
        const struct dp_change *change = &changes.items[i];
        if (change->quantity != quantity || !dp_change_names(change, id))
            continue;
        if (has_applied)
            has_applied[i] |= value != 0 || !change->is_factor;
        value = change->is_factor ? value * change->value : change->value;
    }
    return value;
}
