#include "base/params.h"

#include "base/text/text.h"
#include "base/text/units.h"

#include <stdio.h>
#include <string.h>

const struct dp_param dp_param_table[] = {
#define DP_PARAM(field, name, kind, fallback, range, realms, help) \
    {name,                                                         \
     fallback,                                                     \
     range,                                                        \
     help,                                                         \
     DP_PARAM_##kind,                                              \
     DP_REALMS_##realms,                                           \
     offsetof(struct dp_params, field),                            \
     offsetof(struct dp_params, given.field)},
#include "base/params.def"
#undef DP_PARAM
};

const size_t dp_param_count = DP_COUNT_OF(dp_param_table);

bool dp_parse_choice(const char *word, const char *choices, int *index, struct dp_error *error)
{
    struct dp_suggestion suggestion = {.typed = word};
    const char *choice = choices;
    for (int i = 0; *choice; i++) {
        const size_t length = strcspn(choice, "|");
        if (strlen(word) == length && strncmp(word, choice, length) == 0) {
            *index = i;
            return true;
        }
        char name[DP_LONGEST_KEYWORD + 1];
        snprintf(name, sizeof name, "%.*s", (int)length, choice);
        dp_suggest(&suggestion, name);
        choice += length + (choice[length] == '|');
    }
    return DP_FAIL(error, "'%s' is not one of %s%s", word, choices, suggestion.hint);
}

static bool parse_quantity(enum dp_param_kind kind, const char *text, double *value, struct dp_error *error)
{
    if (kind == DP_PARAM_NUMBER)
        return dp_parse_number(text, value, error);
    if (kind == DP_PARAM_TIME)
        return dp_parse_time(text, value, error);
    if (kind == DP_PARAM_RATE)
        return dp_parse_rate(text, value, error);
    int64_t whole;
    if (kind == DP_PARAM_SIZE ? !dp_parse_size(text, &whole, error)
                              : !dp_parse_integer(text, 0, (int64_t)1 << 53, &whole, error))
        return false;
    *value = (double)whole;
    return true;
}

static bool is_in_range(const struct dp_param *param, double value)
{
    const char *dots = strstr(param->range, "..");
    DP_ASSERT(dots);
    char least[32];
    snprintf(least, sizeof least, "%.*s", (int)(dots - param->range), param->range);
    double bound;
    struct dp_error open_end;
    if (parse_quantity(param->kind, least, &bound, &open_end) && value < bound)
        return false;
    return !parse_quantity(param->kind, dots + 2, &bound, &open_end) || value <= bound;
}

static bool assign(struct dp_params *params, const struct dp_param *param, const char *text,
                   struct dp_error *error)
{
    void *field = (char *)params + param->value_offset;
    if (param->kind == DP_PARAM_CHOICE)
        return dp_parse_choice(text, param->range, field, error);
    double value;
    if (!parse_quantity(param->kind, text, &value, error))
        return false;
    if (!is_in_range(param, value))
        return DP_FAIL(error, "'%s' is outside %s", text, param->range);
    if (param->kind == DP_PARAM_COUNT || param->kind == DP_PARAM_SIZE)
        *(int64_t *)field = (int64_t)value;
    else
        *(double *)field = value;
    return true;
}

struct dp_params dp_params_default(void)
{
    struct dp_params params = {0};
    for (size_t i = 0; i < dp_param_count; i++) {
        struct dp_error error;
        const bool default_is_valid = assign(&params, &dp_param_table[i], dp_param_table[i].fallback, &error);
        DP_ASSERT(default_is_valid);
    }
    return params;
}

bool dp_params_set(struct dp_params *params, const char *name, const char *value, struct dp_error *error)
{
    struct dp_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < dp_param_count; i++) {
        const struct dp_param *param = &dp_param_table[i];
        if (strcmp(name, param->name) == 0) {
            if (!assign(params, param, value, error))
                return DP_FAIL_WITHIN(error, "%s", name);
            *((bool *)params + param->given_offset) = true;
            return true;
        }
        dp_suggest(&suggestion, param->name);
    }
    return DP_FAIL(error, "unknown parameter '%s'%s; `doppel params` lists them", name, suggestion.hint);
}

bool dp_params_was_given(const struct dp_params *params, const struct dp_param *param)
{
    return *((const bool *)params + param->given_offset);
}
