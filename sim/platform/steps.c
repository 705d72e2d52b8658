#include "platform/steps.h"

#include "base/text/textfile.h"
#include "base/text/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A line that was fitted to measurements may fall. */
static bool parse_signed_time(char *text, double *seconds, struct dp_error *error)
{
    text = dp_trim(text);
    if (!dp_parse_time(text + (*text == '-'), seconds, error))
        return false;
    *seconds *= *text == '-' ? -1 : 1;
    return true;
}

static bool parse_step(char *text, bool is_overhead, struct dp_step *step, struct dp_error *error)
{
    char *size = strsep(&text, ":"), *base = strsep(&text, ":");
    if (!base || is_overhead != (text != NULL))
        return DP_FAIL(error, "write each part as %s, with semicolons between them",
                       is_overhead ? "SIZE:SECONDS:SECONDS_PER_BYTE" : "SIZE:FACTOR");
    if (!dp_parse_number(dp_trim(size), &step->above, error))
        return false;
    return is_overhead ? parse_signed_time(base, &step->base, error) &&
                             parse_signed_time(text, &step->per_byte, error)
                       : dp_parse_number(dp_trim(base), &step->base, error);
}

static int by_size(const void *first, const void *second)
{
    const struct dp_step *one = first, *other = second;
    return (one->above > other->above) - (one->above < other->above);
}

static bool add_steps(struct dp_heap *heap, const char *text, bool is_overhead, struct dp_steps *steps,
                      struct dp_error *error)
{
    char *copy = dp_copy_text(heap, text), *rest = copy;
    bool is_sound = true;
    while (rest && is_sound) {
        char *part = dp_trim(strsep(&rest, ";"));
        struct dp_step step = {0};
        if (*part && (is_sound = parse_step(part, is_overhead, &step, error)))
            DP_APPEND(heap, steps->items, steps->count, step);
    }
    dp_free(copy);
    if (!is_sound)
        return false;
    if (steps->count == 0)
        return DP_FAIL(error, "it is empty");
    qsort(steps->items, steps->count, sizeof *steps->items, by_size);
    return true;
}

bool dp_parse_factors(struct dp_heap *heap, const char *text, struct dp_steps *steps, struct dp_error *error)
{
    *steps = (struct dp_steps){0};
    DP_APPEND(heap, steps->items, steps->count, (struct dp_step){.above = -1, .base = 1});
    return strchr(text, ':') ? add_steps(heap, text, false, steps, error)
                             : dp_parse_number(text, &steps->items[0].base, error);
}

bool dp_parse_overheads(struct dp_heap *heap, const char *text, struct dp_steps *steps,
                        struct dp_error *error)
{
    *steps = (struct dp_steps){0};
    return add_steps(heap, text, true, steps, error);
}

double dp_steps_at(const struct dp_steps *steps, double bytes)
{
    if (steps->count == 0)
        return 0;
    const struct dp_step *step = steps->items;
    while (step + 1 < steps->items + steps->count && step[1].above < bytes)
        step++;
    return fmax(step->base + step->per_byte * bytes, 0);
}
