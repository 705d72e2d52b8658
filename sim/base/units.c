#include "base/units.h"

#include "base/list.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct unit {
    const char *name;
    double factor;
};

static const struct unit time_units[] = {
    {"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1},
    {"min", 60},  {"h", 3600},  {"d", 86400}, {"y", 365 * 86400},
};

/* Binary prefixes first: "Mi" must be tried before "M". */
static const struct unit binary_prefixes[] = {
    {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50},
};
static const struct unit decimal_prefixes[] = {{"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}, {"P", 1e15}};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* Reads a leading decimal number, and returns what follows it or null. */
static const char *read_number(const char *text, double *value)
{
    text = skip_blanks(text);
    const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    char *end;
    *value = strtod_l(text, &end, plain);
    freelocale(plain);
    const bool is_decimal = end > text && (size_t)(end - text) <= strspn(text, "0123456789.eE+-");
    return is_decimal && isfinite(*value) && *value >= 0 ? skip_blanks(end) : NULL;
}

static bool is_word(const char *text, const char *word)
{
    const size_t length = strlen(word);
    return strncmp(text, word, length) == 0 && !*skip_blanks(text + length);
}

static bool take_prefix(const struct unit *prefixes, size_t count, const char **unit, double *value)
{
    for (size_t i = 0; i < count; i++) {
        const size_t length = strlen(prefixes[i].name);
        if (strncmp(*unit, prefixes[i].name, length) == 0) {
            *unit += length;
            *value *= prefixes[i].factor;
            return true;
        }
    }
    return false;
}

static bool read_bytes(const char *text, const char *byte_unit, const char *bit_unit, double *bytes)
{
    const char *unit = read_number(text, bytes);
    if (!unit || !*unit)
        return unit != NULL;
    if (!take_prefix(binary_prefixes, DP_COUNT_OF(binary_prefixes), &unit, bytes))
        take_prefix(decimal_prefixes, DP_COUNT_OF(decimal_prefixes), &unit, bytes);
    if (is_word(unit, bit_unit))
        *bytes /= 8;
    else if (!is_word(unit, byte_unit))
        return false;
    return isfinite(*bytes);
}

bool dp_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value, struct dp_error *error)
{
    char *end;
    errno = 0;
    const int64_t parsed = strtoll(text, &end, 10);
    if (end == text || *skip_blanks(end))
        return DP_FAIL(error, "'%s' is not a whole number", text);
    if (errno == ERANGE || parsed < least || parsed > most)
        return DP_FAIL(error, "'%s' is not between %" PRId64 " and %" PRId64, text, least, most);
    *value = parsed;
    return true;
}

bool dp_parse_number(const char *text, double *value, struct dp_error *error)
{
    double parsed;
    const char *rest = read_number(text, &parsed);
    if (!rest || *rest)
        return DP_FAIL(error, "'%s' is not a number of zero or more", text);
    *value = parsed;
    return true;
}

bool dp_parse_time(const char *text, double *seconds, struct dp_error *error)
{
    double count;
    const char *unit = read_number(text, &count);
    for (size_t i = 0; unit && i < DP_COUNT_OF(time_units); i++) {
        if (is_word(*unit ? unit : "s", time_units[i].name) && isfinite(count * time_units[i].factor)) {
            *seconds = count * time_units[i].factor;
            return true;
        }
    }
    return DP_FAIL(
        error, "'%s' is not a time: give a number of zero or more and ns, us, ms, s, min, h, d or y", text);
}

bool dp_parse_rate(const char *text, double *bytes_per_second, struct dp_error *error)
{
    double parsed;
    if (!read_bytes(text, "Bps", "bps", &parsed))
        return DP_FAIL(error, "'%s' is not a rate such as 500MBps, 2GiBps or 10Gbps", text);
    *bytes_per_second = parsed;
    return true;
}

bool dp_parse_size(const char *text, int64_t *bytes, struct dp_error *error)
{
    double parsed;
    if (!read_bytes(text, "B", "b", &parsed) || parsed > 0x1p62)
        return DP_FAIL(error, "'%s' is not a size such as 512, 4kB or 16MiB", text);
    *bytes = llround(parsed);
    return true;
}

struct dp_label dp_time_label(double seconds)
{
    const struct unit *unit = &time_units[DP_COUNT_OF(time_units) - 1];
    /* "90 s" reads better than "1.5 min", so the units above seconds start at two. */
    while (unit > time_units && seconds < unit->factor * (unit->factor > 1 ? 2 : 1))
        unit--;
    struct dp_label label;
    snprintf(label.text, sizeof label.text, "%.4g %s", seconds / unit->factor,
             seconds > 0 ? unit->name : "s");
    return label;
}

struct dp_label dp_size_label(double bytes)
{
    struct unit prefix = {"", 1};
    for (size_t i = 0; i < DP_COUNT_OF(binary_prefixes) && bytes >= binary_prefixes[i].factor; i++)
        prefix = binary_prefixes[i];
    struct dp_label label;
    snprintf(label.text, sizeof label.text, "%.4g %sB", bytes / prefix.factor, prefix.name);
    return label;
}
