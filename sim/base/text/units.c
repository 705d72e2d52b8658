#include "base/text/units.h"

#include "base/list.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *name;
    double factor;
};

/* Those that we print, from the least. */
static const struct unit time_units[] = {
    {"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1},
    {"min", 60},  {"h", 3600},  {"d", 86400}, {"y", 365 * 86400},
};

/* Those that we only read. One of three letters or more may take a plural. */
static const struct unit other_time_units[] = {
    {"ps", 1e-12},  {"nsec", 1e-9}, {"\u00b5s", 1e-6}, {"\u03bcs", 1e-6},   {"usec", 1e-6},
    {"msec", 1e-3}, {"sec", 1},     {"second", 1},     {"minute", 60},      {"hr", 3600},
    {"hour", 3600}, {"day", 86400}, {"w", 7 * 86400},  {"week", 7 * 86400}, {"year", 365 * 86400},
};

static const struct unit binary_prefixes[] = {
    {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40},
    {"Pi", 0x1p50}, {"Ei", 0x1p60}, {"Zi", 0x1p70}, {"Yi", 0x1p80},
};

static const struct unit decimal_prefixes[] = {
    {"kilo", 1e3},   {"mega", 1e6},  {"giga", 1e9},   {"tera", 1e12}, {"peta", 1e15}, {"exa", 1e18},
    {"zetta", 1e21}, {"zeta", 1e21}, {"yotta", 1e24}, {"k", 1e3},     {"M", 1e6},     {"G", 1e9},
    {"T", 1e12},     {"P", 1e15},    {"E", 1e18},     {"Z", 1e21},    {"Y", 1e24},
};

static const struct unit data_words[] = {{"bytes", 1}, {"byte", 1}, {"bits", 0.125}, {"bit", 0.125}};

static const char *skip_blanks(const char *text)
{
    static const char unbreakable[] = "\u00a0";
    while (strncmp(text += strspn(text, " \t\n"), unbreakable, strlen(unbreakable)) == 0)
        text += strlen(unbreakable);
    return text;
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
    return strncasecmp(text, word, length) == 0 && !*skip_blanks(text + length);
}

/* Moves past the first of `units` that the text starts with, and scales the value by it. */
static bool take(const struct unit *units, size_t count, const char **text, double *value)
{
    for (size_t i = 0; i < count; i++) {
        const size_t length = strlen(units[i].name);
        if (strncasecmp(*text, units[i].name, length) == 0) {
            *text += length;
            *value *= units[i].factor;
            return true;
        }
    }
    return false;
}

enum reading { READ, UNREADABLE, AMBIGUOUS };

static enum reading read_bytes(const char *text, bool is_rate, double *bytes)
{
    const char *unit = read_number(text, bytes), *rest = unit;
    if (!unit || !*unit)
        return unit ? READ : UNREADABLE;
    if (!take(binary_prefixes, DP_COUNT_OF(binary_prefixes), &rest, bytes))
        take(decimal_prefixes, DP_COUNT_OF(decimal_prefixes), &rest, bytes);
    /* Only its case tells a bit from a byte, so we trust it only where the rest of the unit minds case. */
    bool is_careless = false;
    if (!take(data_words, DP_COUNT_OF(data_words), &rest, bytes)) {
        if (*rest != 'b' && *rest != 'B')
            return UNREADABLE;
        is_careless =
            *rest == 'b' ? rest > unit && islower((unsigned char)*unit) && *unit != 'k' : rest[1] == 'P';
        *bytes /= *rest++ == 'b' ? 8 : 1;
    }
    const bool ends_well =
        is_rate ? is_word(rest, "ps") || is_word(rest, "/s") || is_word(rest, "/sec") : is_word(rest, "");
    if (!ends_well || !isfinite(*bytes))
        return UNREADABLE;
    return is_careless ? AMBIGUOUS : READ;
}

static double factor_of(const struct unit *units, size_t count, const char *word)
{
    for (size_t i = 0; i < count; i++) {
        const size_t length = strlen(units[i].name);
        if (is_word(word, units[i].name) ||
            (length > 2 && strncasecmp(word, units[i].name, length) == 0 && is_word(word + length, "s")))
            return units[i].factor;
    }
    return 0;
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
    const double factor = !unit    ? 0
                          : !*unit ? 1
                                   : factor_of(time_units, DP_COUNT_OF(time_units), unit) +
                                         factor_of(other_time_units, DP_COUNT_OF(other_time_units), unit);
    if (factor == 0 || !isfinite(count * factor))
        return DP_FAIL(error,
                       "'%s' is not a time: give a number of zero or more and ns, us, ms, s, min, h, d or y",
                       text);
    *seconds = count * factor;
    return true;
}

bool dp_parse_rate(const char *text, double *bytes_per_second, struct dp_error *error)
{
    double parsed;
    const enum reading reading = read_bytes(text, true, &parsed);
    if (reading == AMBIGUOUS)
        return DP_FAIL(error, "'%s' is ambiguous: write bits as in Mbps, or bytes as in MBps", text);
    if (reading == UNREADABLE)
        return DP_FAIL(error, "'%s' is not a rate such as 500MBps, 2GiBps or 10Gbps", text);
    *bytes_per_second = parsed;
    return true;
}

bool dp_parse_size(const char *text, int64_t *bytes, struct dp_error *error)
{
    double parsed;
    const enum reading reading = read_bytes(text, false, &parsed);
    if (reading == AMBIGUOUS)
        return DP_FAIL(error, "'%s' is ambiguous: write bytes as in MB or MiB, or bits as in Mb", text);
    if (reading == UNREADABLE || parsed > 0x1p62)
        return DP_FAIL(error, "'%s' is not a size such as 512, 4kB or 16MiB", text);
    *bytes = llround(parsed);
    return true;
}

bool dp_parse_speed(const char *text, double *flops, struct dp_error *error)
{
    double parsed;
    const char *unit = read_number(text, &parsed);
    const bool is_bare = unit && !*unit;
    if (unit)
        take(decimal_prefixes, DP_COUNT_OF(decimal_prefixes), &unit, &parsed);
    if (!unit || !isfinite(parsed) ||
        !(is_bare || is_word(unit, "f") || is_word(unit, "flops") || is_word(unit, "flop/s") ||
          is_word(unit, "flops/s") || is_word(unit, "f/s")))
        return DP_FAIL(error, "'%s' is not a speed such as 500Mf or 10Gflops", text);
    *flops = parsed;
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

struct dp_label dp_scaled_label(double value, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    size_t power = 0;
    for (; value >= 1e3 && power + 1 < DP_COUNT_OF(prefixes); power++)
        value /= 1e3;
    struct dp_label label;
    snprintf(label.text, sizeof label.text, "%.4g%s%s%s", value, power || *unit ? " " : "", prefixes[power],
             unit);
    return label;
}

struct dp_label dp_rate_label(double bytes_per_second)
{
    return dp_scaled_label(bytes_per_second, "B/s");
}
