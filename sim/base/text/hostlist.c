#include "base/text/hostlist.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DIGITS = 9, LONGEST_NAME = 1024 };

static void print_range(struct dp_text *text, const char *separator, int width, long first, long last)
{
    dp_text_print(text, "%s%0*ld", separator, width, first);
    if (last > first)
        dp_text_print(text, "-%0*ld", width, last);
}

void dp_ranges_print(struct dp_text *text, const int *numbers, size_t count)
{
    dp_text_append(text, "", 0);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && numbers[end] - 1 == numbers[end - 1];)
            end++;
        print_range(text, first ? "," : "", 0, numbers[first], numbers[end - 1]);
    }
}

/* A name, taken apart at its last number. */
struct numbered {
    const char *prefix, *suffix;
    int prefix_length, digits; /* no digits if it has no number that fits a range */
    long number;
};

static struct numbered take_apart(const char *name)
{
    const char *end = name + strlen(name);
    while (end > name && !isdigit((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > name && isdigit((unsigned char)start[-1]))
        start--;
    return (struct numbered){.prefix = name,
                             .suffix = end,
                             .prefix_length = (int)(start - name),
                             .digits = end - start <= MOST_DIGITS ? (int)(end - start) : 0,
                             .number = strtol(start, NULL, 10)};
}

static bool are_alike(struct numbered a, struct numbered b)
{
    return a.digits && b.digits && a.prefix_length == b.prefix_length &&
           memcmp(a.prefix, b.prefix, (size_t)a.prefix_length) == 0 && strcmp(a.suffix, b.suffix) == 0;
}

/* Whether a range from `first` would spell `name`, `steps` later. */
static bool continues(struct numbered first, size_t steps, struct numbered name)
{
    const bool is_padded = name.prefix[name.prefix_length] == '0';
    return name.number == first.number + (long)steps &&
           (name.digits == first.digits || (name.digits > first.digits && !is_padded));
}

static void print_bracket(struct dp_text *text, const char *const *names, size_t count)
{
    const struct numbered model = take_apart(names[0]);
    dp_text_print(text, "%.*s[", model.prefix_length, model.prefix);
    for (size_t first = 0, length; first < count; first += length) {
        const struct numbered start = take_apart(names[first]);
        for (length = 1;
             first + length < count && continues(start, length, take_apart(names[first + length]));)
            length++;
        print_range(text, first ? "," : "", start.digits, start.number, start.number + (long)length - 1);
    }
    dp_text_print(text, "]%s", model.suffix);
}

void dp_hostlist_print(struct dp_text *text, const char *const *names, size_t count)
{
    dp_text_append(text, "", 0);
    for (size_t first = 0, end; first < count; first = end) {
        const struct numbered model = take_apart(names[first]);
        for (end = first + 1; end < count && are_alike(model, take_apart(names[end]));)
            end++;
        dp_text_print(text, "%s%s", first ? "," : "", end - first == 1 ? names[first] : "");
        if (end - first > 1)
            print_bracket(text, names + first, end - first);
    }
}

struct expansion {
    struct dp_heap *heap;
    struct dp_words *names;
    struct dp_text name; /* so far */
    struct dp_error *error;
};

static bool take_number(const char **cursor, long *number, int *digits)
{
    *digits = (int)strspn(*cursor, "0123456789");
    *number = strtol(*cursor, NULL, 10);
    *cursor += *digits;
    return *digits > 0 && *digits <= MOST_DIGITS;
}

/* Takes FIRST or FIRST-LAST, and stops at the comma or bracket that follows. */
static bool take_range(const char **cursor, long *first, long *last, int *width)
{
    if (!take_number(cursor, first, width))
        return false;
    *last = *first;
    int digits;
    if (**cursor == '-' && (++*cursor, !take_number(cursor, last, &digits)))
        return false;
    return *first <= *last && (**cursor == ',' || **cursor == ']');
}

/* Adds every name that the pattern from `cursor` completes. Returns where the pattern ends, or null. */
static const char *complete(struct expansion *expansion, const char *cursor)
{
    const size_t plain = strcspn(cursor, "[],");
    dp_text_append(&expansion->name, cursor, plain);
    cursor += plain;
    const size_t length = expansion->name.length;
    if (*cursor == ']')
        return dp_error_set(expansion->error, "a ']' has no '['"), NULL;
    if (length > LONGEST_NAME)
        return dp_error_set(expansion->error, "a name is too long"), NULL;
    if (*cursor != '[') {
        if (length == 0)
            return dp_error_set(expansion->error, "a name is empty"), NULL;
        dp_words_add(expansion->heap, expansion->names, expansion->name.bytes, length);
        return cursor;
    }

    const char *close = strchr(cursor, ']'), *end = NULL;
    while (cursor != close) {
        long number, last;
        int width;
        cursor++;
        if (!close || !take_range(&cursor, &number, &last, &width))
            return dp_error_set(expansion->error, "brackets hold rising ranges, as in node-[0-3,8]"), NULL;
        for (; number <= last; number++) {
            expansion->name.length = length;
            dp_text_print(&expansion->name, "%0*ld", width, number);
            end = complete(expansion, close + 1);
            if (!end)
                return NULL;
        }
    }
    return end;
}

/* Without making them. It stops at a malformed range, where `complete` does too. */
static double count_names(const char *cursor)
{
    double before = 0, count = 1;
    for (; *(cursor += strcspn(cursor, "[,")); cursor++) {
        if (*cursor == ',') {
            before += count;
            count = 1;
            continue;
        }
        double numbers = 0;
        while (*cursor != ']') {
            long first, last;
            int width;
            cursor++;
            if (!take_range(&cursor, &first, &last, &width))
                return before + count * numbers;
            numbers += (double)(last - first + 1);
        }
        count *= numbers;
    }
    return before + count;
}

bool dp_hostlist_expand(struct dp_heap *heap, const char *list, size_t most, struct dp_words *names,
                        struct dp_error *error)
{
    if ((double)names->count + count_names(list) > (double)most)
        return DP_FAIL(error, "'%.200s': there are more than %zu names, which is the limit", list, most);
    struct expansion expansion = {heap, names, {.heap = heap}, error};
    const char *cursor = complete(&expansion, list);
    while (cursor && *cursor) {
        expansion.name.length = 0;
        cursor = complete(&expansion, cursor + 1);
    }
    dp_free(expansion.name.bytes);
    return cursor || DP_FAIL_WITHIN(error, "'%.200s'", list);
}
