#include "platform/profile.h"

#include "base/text/units.h"

#include <math.h>
#include <string.h>

#define BLANKS " \t"

static const struct {
    const char *names;
    size_t parameter_count;
} laws[] = {
    [DP_LAW_FIXED] = {"DET", 1},
    [DP_LAW_EXPONENTIAL] = {"EXP EXPONENTIAL", 1},
    [DP_LAW_UNIFORM] = {"UNIF UNIFORM", 2},
    [DP_LAW_NORMAL] = {"NORM NORMAL GAUSS GAUSSIAN", 2},
};

struct reader {
    struct dp_heap *heap;
    struct dp_profile *profile;
    struct dp_error *error;
    bool is_stochastic; /* its times count from the line before, and not from the start */
    double time, period;
    bool takes_time; /* some delay can be above zero */
};

static char *next_word(char **rest)
{
    return strtok_r(NULL, BLANKS, rest);
}

/* A bare number is a fixed one. */
static bool read_law(const char *word, char **rest, struct dp_law *law, struct dp_error *error)
{
    *law = (struct dp_law){DP_LAW_FIXED};
    if (word && dp_parse_number(word, &law->parameters[0], error))
        return true;
    while (word && law->kind < DP_COUNT_OF(laws) && !dp_is_among(word, laws[law->kind].names))
        law->kind++;
    if (!word || law->kind == DP_COUNT_OF(laws))
        return false;
    for (size_t i = 0; i < laws[law->kind].parameter_count; i++)
        if (!(word = next_word(rest)) || !dp_parse_number(word, &law->parameters[i], error))
            return false;
    return law->kind != DP_LAW_EXPONENTIAL || law->parameters[0] > 0;
}

static bool read_point(struct reader *reader, const char *first, char **rest)
{
    struct dp_profile_point point;
    if (!read_law(first, rest, &point.delay, reader->error) ||
        !read_law(next_word(rest), rest, &point.value, reader->error))
        return DP_FAIL(reader->error,
                       "it is not TIME VALUE; give two numbers of zero or more, or for either DET "
                       "VALUE, EXP RATE, UNIF LEAST MOST or NORM MEAN DEVIATION");
    const double time = point.delay.parameters[0];
    reader->takes_time |= time > 0 || point.delay.parameters[1] > 0;
    if (!reader->is_stochastic) {
        if (point.delay.kind != DP_LAW_FIXED)
            return DP_FAIL(reader->error, "a time that is drawn needs STOCHASTIC as the first line");
        if (time < reader->time)
            return DP_FAIL(reader->error, "the time %g comes after %g; sort the lines by time", time,
                           reader->time);
        point.delay.parameters[0] -= reader->time;
        reader->time = time;
    }
    DP_APPEND(reader->heap, reader->profile->points, reader->profile->count, point);
    return true;
}

static bool read_line(struct reader *reader, char *line)
{
    struct dp_profile *profile = reader->profile;
    char *rest;
    const char *first = strtok_r(line, BLANKS, &rest);
    if (!first || strchr("#%", *first))
        return true;
    if (!dp_is_among(first, "STOCHASTIC PERIODICITY LOOPAFTER"))
        return read_point(reader, first, &rest);
    const char *second = next_word(&rest);
    profile->loops |= second != NULL;
    if (strcmp(first, "STOCHASTIC") == 0) {
        reader->is_stochastic = true;
        return !second || strcmp(second, "LOOP") == 0 ||
               DP_FAIL(reader->error, "only LOOP can follow STOCHASTIC");
    }
    double *seconds = strcmp(first, "LOOPAFTER") == 0 ? &profile->pause : &reader->period;
    return (second && dp_parse_number(second, seconds, reader->error)) ||
           DP_FAIL(reader->error, "%s needs a number of seconds", first);
}

static bool close_loop(const struct reader *reader, double period)
{
    struct dp_profile *profile = reader->profile;
    if (period > 0 && (reader->is_stochastic || profile->pause > 0))
        return DP_FAIL(reader->error, "a periodicity does not go with %s; keep one of them",
                       reader->is_stochastic ? "STOCHASTIC" : "LOOPAFTER");
    if (period > 0 && period < reader->time)
        return DP_FAIL(
            reader->error,
            "the periodicity of %g s ends before the last time, %g; lengthen it, or write LOOPAFTER for "
            "a pause after the last line",
            period, reader->time);
    if (period > 0) {
        profile->loops = true;
        profile->pause = period - reader->time;
    }
    return !profile->loops || reader->takes_time || profile->pause > 0 ||
           DP_FAIL(reader->error, "it repeats in no time, and so for ever; give it a period above 0");
}

bool dp_profile_parse(struct dp_heap *heap, const char *origin, char *text, double period,
                      struct dp_profile *profile, struct dp_error *error)
{
    *profile = (struct dp_profile){0};
    struct reader reader = {.heap = heap, .profile = profile, .error = error};
    for (int number = 1; text; number++)
        if (!read_line(&reader, strsep(&text, "\n")))
            return DP_FAIL_WITHIN(error, "%s:%d", origin, number);
    return close_loop(&reader, profile->loops ? reader.period : period) ||
           DP_FAIL_WITHIN(error, "%s", origin);
}

static double draw(struct dp_law law, struct dp_random *random)
{
    const double first = law.parameters[0], second = law.parameters[1];
    if (law.kind == DP_LAW_FIXED)
        return first;
    if (law.kind == DP_LAW_EXPONENTIAL)
        return dp_random_exponential(random, 1 / first);
    const double fraction = dp_random_fraction(random);
    if (law.kind == DP_LAW_UNIFORM)
        return first + (second - first) * fraction;
    /* Box and Muller's transform. */
    return fmax(first + second * sqrt(dp_random_exponential(random, 2)) * cos(2 * M_PI * fraction), 0);
}

bool dp_profile_next(struct dp_profile_cursor *cursor, double *delay, double *value)
{
    const struct dp_profile *profile = cursor->profile;
    const bool is_at_end = cursor->next == profile->count;
    if (is_at_end && (!profile->loops || profile->count == 0))
        return false;
    cursor->next = is_at_end ? 0 : cursor->next;
    const struct dp_profile_point *point = &profile->points[cursor->next++];
    *delay = draw(point->delay, &cursor->random) + (is_at_end ? profile->pause : 0);
    *value = draw(point->value, &cursor->random);
    return true;
}
