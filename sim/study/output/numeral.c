#include "study/output/numeral.h"

#include "base/text/units.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

static bool is_sign(char letter)
{
    return letter == '+' || letter == '-';
}

/* Fortran writes D or Q for E, and leaves the letter out of an exponent of three digits. */
static size_t exponent_length(const char *text, bool follows_fraction)
{
    if (is_sign(*text))
        return follows_fraction && text[1] != '0' && strspn(text + 1, DIGITS ".") == 3 ? 4 : 0;
    if (!*text || !strchr(follows_fraction || is_sign(text[1]) ? "eEdDqQ" : "eE", *text))
        return 0;
    const size_t start = 1 + (size_t)is_sign(text[1]), digits = strspn(text + start, DIGITS);
    return digits ? start + digits : 0;
}

size_t dp_numeral_length(const char *text)
{
    const char *whole = text + is_sign(*text), *point = whole + strspn(whole, DIGITS);
    const size_t decimals = *point == '.' ? strspn(point + 1, DIGITS) : 0;
    if (point == whole && decimals == 0)
        return 0;
    const char *end = point + (*point == '.') + decimals;
    return (size_t)(end - text) + exponent_length(end, *point == '.' && point - whole <= 1);
}

size_t dp_nonfinite_length(const char *text)
{
    static const char *const words[] = {"infinity", "inf", "nan"};
    const size_t sign = is_sign(*text);
    for (size_t i = 0; i < DP_COUNT_OF(words); i++) {
        const size_t length = strlen(words[i]);
        if (strncasecmp(text + sign, words[i], length) == 0 && !isalpha((unsigned char)text[sign + length]))
            return sign + length;
    }
    return strspn(text, "*") >= 3 ? strspn(text, "*") : 0;
}

/* Copies the digits before the decimal mark. Null if they are not in threes. */
static const char *copy_whole_part(const char *text, char decimal_mark, struct dp_text *plain)
{
    size_t digits = strspn(text, DIGITS);
    bool may_be_grouped = digits >= 1 && digits <= 3 && *text != '0';
    for (;; may_be_grouped = true) {
        dp_text_append(plain, text, digits);
        text += digits;
        const size_t mark = strcspn(text, DIGITS "eEdDqQ+-");
        if (mark == 0 || *text == decimal_mark)
            return text;
        text += mark;
        digits = strspn(text, DIGITS);
        if (!may_be_grouped || digits != 3)
            return NULL;
    }
}

double dp_numeral_value(const char *text, char decimal_mark)
{
    struct dp_text plain = {0};
    dp_text_append(&plain, text, is_sign(*text));
    const char *rest = copy_whole_part(text + is_sign(*text), decimal_mark, &plain);
    if (rest && *rest == decimal_mark) {
        const size_t decimals = strspn(++rest, DIGITS);
        dp_text_print(&plain, ".%.*s", (int)decimals, rest);
        rest += decimals;
    }
    const bool is_whole = rest && exponent_length(rest, true) == strlen(rest);
    if (is_whole && *rest)
        dp_text_print(&plain, "e%s", rest + !is_sign(*rest));
    const double value = is_whole ? strtod(plain.bytes, NULL) : NAN;
    dp_free(plain.bytes);
    return value;
}

double dp_unit_factor(const char *unit)
{
    enum { BITS = 8 }; /* of them, so that a size is whole bytes */
    char *quantity = dp_format(NULL, "%d %s", BITS, unit);
    struct dp_error other_kind;
    double value = 0;
    int64_t bytes;
    if (*unit && dp_parse_size(quantity, &bytes, &other_kind))
        value = (double)bytes;
    else if (*unit && !dp_parse_time(quantity, &value, &other_kind) &&
             !dp_parse_rate(quantity, &value, &other_kind))
        dp_parse_speed(quantity, &value, &other_kind);
    dp_free(quantity);
    return value / BITS;
}
