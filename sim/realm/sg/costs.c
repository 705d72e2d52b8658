#include "realm/sg/costs.h"

#include "base/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool blame(const struct dp_bridge *bridge, int host, const char *key, struct dp_error *error)
{
    return DP_FAIL_WITHIN(error, "property %s of host '%s'", key, dp_bridge_host(bridge, host).name);
}

static bool parse_curve(const char *text, struct dp_curve *curve, struct dp_heap *heap,
                        struct dp_error *error)
{
    const struct dp_words points = dp_split(heap, text, " \t\n");
    for (size_t i = 0; i < points.count; i++) {
        char *time = points.items[i];
        const char *size = strchr(time, ':') ? strsep(&time, ":") : "0";
        int64_t bytes;
        double seconds;
        if (!dp_parse_size(size, &bytes, error) || !dp_parse_time(time, &seconds, error))
            return false;
        if (i > 0 && (double)bytes <= curve->points[i - 1].bytes)
            return DP_FAIL(error, "the sizes must rise, and %s does not", size);
        DP_APPEND(heap, curve->points, curve->count, (struct dp_curve_point){(double)bytes, seconds});
    }
    return true;
}

bool dp_costs_read(struct dp_costs *costs, const struct dp_bridge *bridge, struct dp_heap *heap,
                   struct dp_error *error)
{
    const struct {
        const char *key;
        struct dp_curve *curve;
    } curves[] = {
        {"doppel.cost.shm_overhead", &costs->shm.overhead},
        {"doppel.cost.shm_transit", &costs->shm.transit},
        {"doppel.cost.net_overhead", &costs->network.overhead},
        {"doppel.cost.net_transit", &costs->network.transit},
        {"doppel.cost.copy", &costs->labours[DP_LABOUR_COPY]},
        {"doppel.cost.collective", &costs->labours[DP_LABOUR_COLLECTIVE]},
        {"doppel.cost.oversleep", &costs->labours[DP_LABOUR_SLEEP]},
    };
    for (size_t i = 0; i < DP_COUNT_OF(curves); i++) {
        const char *text = dp_bridge_property(bridge, 0, curves[i].key);
        if (text && !parse_curve(text, curves[i].curve, heap, error))
            return blame(bridge, 0, curves[i].key, error);
    }
    static const char start_key[] = "doppel.cost.start";
    const char *start = dp_bridge_property(bridge, 0, start_key);
    return !start || dp_parse_time(start, &costs->start, error) || blame(bridge, 0, start_key, error);
}

double dp_curve_at(const struct dp_curve *curve, double bytes)
{
    if (curve->count == 0)
        return 0;
    const struct dp_curve_point *below = curve->points, *last = below + curve->count - 1;
    if (below == last || bytes <= below->bytes)
        return below->seconds;
    while (below + 1 < last && below[1].bytes < bytes)
        below++;
    const double slope = (below[1].seconds - below->seconds) / (below[1].bytes - below->bytes);
    return bytes > last->bytes ? last->seconds + fmax(slope, 0) * (bytes - last->bytes)
                               : below->seconds + slope * (bytes - below->bytes);
}

static bool has_any_prefix(const char *name, const char *prefixes)
{
    for (char prefix[DP_LONGEST_KEYWORD + 1]; dp_next_name(&prefixes, prefix);)
        if (dp_has_prefix(name, prefix))
            return true;
    return false;
}

bool dp_params_from_properties(struct dp_params *params, const struct dp_bridge *bridge, int host,
                               const char *prefixes, struct dp_error *error)
{
    for (const struct dp_param *param = dp_param_table; param < dp_param_table + dp_param_count; param++) {
        if (!has_any_prefix(param->name, prefixes) || dp_params_was_given(params, param))
            continue;
        char key[DP_LONGEST_KEYWORD];
        snprintf(key, sizeof key, "doppel.%s", param->name);
        const char *value = dp_bridge_property(bridge, host, key);
        if (value && !dp_params_set(params, param->name, value, error))
            return blame(bridge, host, key, error);
    }
    return true;
}
