#include "study/output/metric.h"

#include "study/output/numeral.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define MINUS_SIGN "\u2212"

enum { LONGEST_UNIT = 16 };

/* Places in a line. Without a group in the pattern, the whole match is that. */
struct match {
    const struct dp_metric *metric;
    struct dp_heap *heap;
    const char *line, *start, *end, *group, *group_end;
};

bool dp_compile_pattern(regex_t *pattern, const char *expression, struct dp_error *error)
{
    const int problem = regcomp(pattern, expression, REG_EXTENDED | REG_NEWLINE);
    if (!problem)
        return true;
    regerror(problem, pattern, error->text, sizeof error->text);
    return DP_FAIL_WITHIN(error, "the pattern '%s'", expression);
}

bool dp_metric_make(const struct dp_element *element, struct dp_metric *metric, struct dp_error *error)
{
    const char *mark = dp_attribute_of(element, "decimal");
    *metric = (struct dp_metric){.name = dp_attribute_of(element, "name"),
                                 .expression = dp_attribute_of(element, "pattern")};
    if (mark && !dp_is_among(mark, ". ,"))
        return DP_FAIL(error, "decimal='%s' is neither a point nor a comma", mark);
    if (mark)
        metric->decimal_mark = *mark;
    return dp_compile_pattern(&metric->pattern, metric->expression, error);
}

static bool is_digit(char letter)
{
    return isdigit((unsigned char)letter);
}

/* Finding the match */

static bool find_last_match(struct match *match, const char *line)
{
    const regoff_t length = (regoff_t)strlen(line);
    match->line = line;
    match->start = NULL;
    for (regoff_t from = 0; from <= length;) {
        regmatch_t found[2] = {{from, length}};
        if (regexec(&match->metric->pattern, line, 2, found, REG_STARTEND | (from ? REG_NOTBOL : 0)) != 0)
            break;
        const regmatch_t group = found[found[1].rm_so >= 0];
        if (found[0].rm_eo > found[0].rm_so) {
            match->start = line + found[0].rm_so;
            match->end = line + found[0].rm_eo;
            match->group = line + group.rm_so;
            match->group_end = line + group.rm_eo;
        }
        from = found[0].rm_eo + (found[0].rm_eo == found[0].rm_so);
    }
    return match->start != NULL;
}

/* The length of a number there that a pattern such as [0-9.]+ does not foresee, or 0. */
static size_t unforeseen_length(const char *line, const char *place)
{
    if (place > line && (isalnum((unsigned char)place[-1]) || place[-1] == '.'))
        return 0;
    const size_t length = dp_numeral_length(place);
    return length > strspn(place, DIGITS ".") ? length : dp_nonfinite_length(place);
}

/* The line with `substitute` for each unforeseen number. Stops at the one that would cover `*offset`, and
 * moves that to its place in the line, or else to the line's end. */
static const char *with_substitutes(struct dp_heap *heap, const char *line, const char *substitute,
                                    size_t *offset)
{
    struct dp_text text = {.heap = heap};
    const char *place = line;
    for (size_t length; *place; place += length ? length : 1) {
        length = unforeseen_length(line, place);
        const size_t before = text.length;
        dp_text_append(&text, length ? substitute : place, length ? strlen(substitute) : 1);
        if (length && before <= *offset && *offset < text.length)
            break;
    }
    *offset = (size_t)(place - line);
    return text.bytes;
}

/* "residual NaN" is a later print than "residual 0.5", even if the pattern knows only digits. */
static bool find_unforeseen(struct match *match, const char *line)
{
    static const char *const substitutes[] = {"0", "0.0", "0.0e+00", "0.0E+00", "0.0D+00"};
    const char *first = line;
    while (*first && !unforeseen_length(line, first))
        first++;
    for (size_t i = 0; *first && i < DP_COUNT_OF(substitutes); i++) {
        size_t offset = SIZE_MAX;
        if (!find_last_match(match, with_substitutes(match->heap, line, substitutes[i], &offset)))
            continue;
        offset = (size_t)(match->group - match->line) + strcspn(match->group, DIGITS);
        with_substitutes(match->heap, line, substitutes[i], &offset);
        match->line = line;
        match->start = match->group = line + offset;
        match->end = match->group_end = match->group + unforeseen_length(line, match->group);
        return match->end > match->start;
    }
    return false;
}

/* Finding the number */

/* The first in the group, but "l2" is a name wherever another follows. Null if there is none. */
static const char *find_anchor(const struct match *match)
{
    const char *in_a_name = NULL;
    for (const char *place = match->group; place < match->group_end; place++) {
        const bool follows_letter = place > match->group && isalpha((unsigned char)place[-1]);
        const size_t length = dp_numeral_length(place);
        if (!follows_letter && (length || dp_nonfinite_length(place)))
            return place;
        if (length && is_digit(*place)) {
            in_a_name = in_a_name ? in_a_name : place;
            place += length - 1;
        }
    }
    return in_a_name;
}

/* A repetition before the group, as in .*([0-9]+), may have taken the start of the number. */
static bool may_start_earlier(const struct match *match)
{
    const char *expression = match->metric->expression, *bracket = strchr(expression, '(');
    while (bracket && bracket > expression && bracket[-1] == '\\')
        bracket = strchr(bracket + 1, '(');
    return match->group == match->start || (bracket && bracket > expression && strchr("*+?", bracket[-1]));
}

/* In "node-3" and "3-5" it is a hyphen, but Fortran runs reals together. */
static bool is_hyphen(const char *line, const char *place)
{
    if (place == line || (*place != '-' && *place != '+'))
        return false;
    return is_digit(place[-1]) ? place[1 + strspn(place + 1, DIGITS)] != '.'
                               : isalpha((unsigned char)place[-1]) || place[-1] == *place;
}

static const char *find_start(const struct match *match, const char *anchor)
{
    if (anchor > match->group || !may_start_earlier(match))
        return anchor;
    const char *place = anchor;
    while (place > match->line && strchr(DIGITS ".+-eEdDqQ", place[-1]))
        place--;
    while (place < anchor) {
        const bool is_leader = *place == '.' && place > match->line && !strchr(" =:(,", place[-1]);
        const size_t length = is_hyphen(match->line, place) || is_leader ? 0 : dp_numeral_length(place);
        if (place + length > anchor)
            return place;
        place += length ? length : 1;
    }
    return anchor;
}

/* The length of a mark at that place that may join the digits around it into one number, or 0. */
static size_t mark_length(const struct match *match, const char *place)
{
    static const char *const marks[] = {".", ",", "'", "_", " ", "\u00a0", "\u202f", "\u2019"};
    const bool is_in_group = place >= match->group && place < match->group_end;
    const bool is_spelt_out =
        place >= match->start && place < match->end && strchr(match->metric->expression, *place);
    for (size_t i = 0; i < DP_COUNT_OF(marks); i++)
        if (dp_has_prefix(place, marks[i]) && is_digit(place[strlen(marks[i])]))
            return is_in_group || *place == '.' || (*place != ' ' && !is_spelt_out) ? strlen(marks[i]) : 0;
    return 0;
}

/* Widens a plain number to all the digits that marks join to it. */
static void take_in_marks(const struct match *match, const char **start, const char **end)
{
    while (is_digit(**start) && *start - match->line >= 2 && may_start_earlier(match) &&
           is_digit((*start)[-2]) && mark_length(match, *start - 1) == 1) {
        for (*start -= 2; *start > match->line && is_digit((*start)[-1]);)
            --*start;
        *start -= *start > match->line && (*start)[-1] == '-' && !is_hyphen(match->line, *start - 1);
    }
    for (size_t mark; is_digit((*end)[-1]) && (mark = mark_length(match, *end));)
        *end += mark + dp_numeral_length(*end + mark);
}

/* Reading it */

static bool refuse(const struct match *match, const char *start, const char *end, const char *cure,
                   struct dp_error *error)
{
    return DP_FAIL(error, "the metric '%s' cannot tell what number '%.*s' is; %s", match->metric->name,
                   (int)fmin((double)(end - start), 60), start, cure);
}

/* Leaves `end` where the number does. */
static bool read_value(const struct match *match, const char *start, const char **end, double *value,
                       struct dp_error *error)
{
    const char given = match->metric->decimal_mark, *wide = start, *wide_end = *end;
    take_in_marks(match, &wide, &wide_end);
    const char *text = dp_format(match->heap, "%.*s", (int)(wide_end - wide), wide);
    const double with_point = given == ',' ? NAN : dp_numeral_value(text, '.');
    const bool may_have_comma = given ? given == ',' : strchr(text, ',') != NULL;
    const double with_comma = may_have_comma ? dp_numeral_value(text, ',') : NAN;
    if (isnan(with_point) && isnan(with_comma)) { /* a list, such as 1.5,2.5 */
        *value = dp_numeral_value(dp_format(match->heap, "%.*s", (int)(*end - start), start), '.');
        return true;
    }
    const char *comma = strchr(text, ',') ? wide + (strchr(text, ',') - text) : NULL;
    if (!given && comma && (comma < match->group || comma >= match->group_end))
        return refuse(match, wide, wide_end,
                      "put the comma in the pattern: in the brackets if it is part of the number", error);
    if (!isnan(with_point) && !isnan(with_comma))
        return refuse(match, wide, wide_end, "give it decimal=\".\" or decimal=\",\"", error);
    *value = isnan(with_point) ? with_comma : with_point;
    *end = wide_end;
    return true;
}

/* A unit within the brackets scales the value. Any other must be the same in all runs. */
static void read_unit(const struct match *match, const char *end, struct dp_reading *reading)
{
    const char *start = end + strspn(end, " \t");
    char *word = dp_format(match->heap, "%.*s", (int)strcspn(start, " \t\r,;:.=()[]|\"'" DIGITS), start);
    const size_t length = strlen(word);
    const double factor = dp_unit_factor(word);
    const bool is_captured = start < match->group_end && match->metric->pattern.re_nsub > 0;
    if (factor > 0 && is_captured) {
        reading->value *= factor;
    } else if (length <= LONGEST_UNIT &&
               (factor > 0 || is_captured || (start == end && isalpha((unsigned char)*word)))) {
        if (length > 3 && word[length - 1] == 's' && !strchr("/p", word[length - 2]))
            word[length - 1] = '\0'; /* one second, two seconds */
        reading->unit = word;
    }
}

static bool has_another_number(const struct match *match, const char *end)
{
    for (const char *place = end; place < match->group_end; place++)
        if (is_digit(*place) && (match->metric->pattern.re_nsub > 0 || !isalnum((unsigned char)place[-1])))
            return true;
    return end >= match->end && *end == ':' && is_digit(end[1]); /* as in 1:30 */
}

static bool read_match(const struct match *match, struct dp_reading *reading, struct dp_error *error)
{
    const char *anchor = find_anchor(match);
    if (dp_nonfinite_length(anchor))
        return true;
    if (strncasecmp(anchor, "0x", 2) == 0) {
        reading->value = strtod(anchor, NULL);
        return true;
    }
    const char *start = find_start(match, anchor), *end = start + dp_numeral_length(start);
    if (!read_value(match, start, &end, &reading->value, error))
        return false;
    if (has_another_number(match, end))
        return refuse(match, start,
                      end < match->group_end ? match->group_end : end + strspn(end, DIGITS ":."),
                      "put brackets around just one number", error);
    read_unit(match, end, reading);
    return true;
}

/* Typeset output and some locales have a minus sign of their own. */
static const char *copy_line(const struct match *match, const char *start, const char *end)
{
    char *line = dp_alloc(match->heap, (size_t)(end - start) + 1), *next = line;
    const bool is_expected = strstr(match->metric->expression, MINUS_SIGN) != NULL;
    while (start < end) {
        const bool is_minus = *start == *MINUS_SIGN && !is_expected && dp_has_prefix(start, MINUS_SIGN);
        *next++ = *(is_minus ? "-" : start);
        start += is_minus ? strlen(MINUS_SIGN) : 1;
    }
    return line;
}

bool dp_metric_read(const struct dp_metric *metric, struct dp_heap *heap, const char *output,
                    struct dp_reading *reading, struct dp_error *error)
{
    struct dp_heap scratch;
    dp_heap_init(&scratch);
    struct match match = {.metric = metric, .heap = &scratch};
    *reading = (struct dp_reading){NAN, ""};
    bool is_found = false;
    for (const char *end = output + strlen(output), *start = end; !is_found && start > output;) {
        dp_heap_release(&scratch);
        for (start = end; start > output && start[-1] != '\n' && start[-1] != '\r';)
            start--;
        const char *line = copy_line(&match, start, end);
        is_found = (find_last_match(&match, line) && find_anchor(&match)) || find_unforeseen(&match, line);
        end = start - (start > output);
    }
    const bool is_read = !is_found || read_match(&match, reading, error);
    reading->unit = dp_copy_text(heap, reading->unit);
    dp_heap_release(&scratch);
    return is_read;
}
