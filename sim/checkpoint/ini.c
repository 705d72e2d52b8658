#include "checkpoint/ini.h"

#include "base/files.h"

#include <string.h>

enum { LARGEST_FILE = 1 << 20 };

static const char BLANKS[] = " \t\f\v";

/* What editors and word processors put in place of plain characters. */
static const struct {
    const char *typed, *meant;
} LOOKALIKES[] = {
    {"\r\n", "\n"},   {"\r", "\n"},     {"\ufeff", ""},  {"\u200b", ""},  {"\u00a0", " "},
    {"\u201c", "\""}, {"\u201d", "\""}, {"\u2018", "'"}, {"\u2019", "'"}, {"\u2212", "-"},
};

static void make_plain(char *text)
{
    const char *from = text;
    while (*from) {
        size_t i = 0;
        while (i < DP_COUNT_OF(LOOKALIKES) &&
               strncmp(from, LOOKALIKES[i].typed, strlen(LOOKALIKES[i].typed)) != 0)
            i++;
        if (i == DP_COUNT_OF(LOOKALIKES)) {
            *text++ = *from++;
        } else {
            text = mempcpy(text, LOOKALIKES[i].meant, strlen(LOOKALIKES[i].meant));
            from += strlen(LOOKALIKES[i].typed);
        }
    }
    *text = '\0';
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1]))
        text[--length] = '\0';
    return text;
}

static bool is_comment_or_empty(const char *text)
{
    return strchr("#;", text[strspn(text, BLANKS)]) != NULL;
}

char *dp_ini_value(const char *typed, bool is_path, struct dp_heap *heap, struct dp_error *error)
{
    char *value = trim(dp_copy_text(heap, typed));
    if (*value == '"' || *value == '\'') {
        char *end = strchr(value + 1, *value);
        if (!end || !is_comment_or_empty(end + 1)) {
            dp_error_set(error, "%s %s", value, end ? "goes on after its quotes" : "lacks its closing quote");
            return NULL;
        }
        *end = '\0';
        return value + 1;
    }
    char *comment = strpbrk(value, "#;");
    while (is_path && comment && comment != value && !strchr(BLANKS, comment[-1]))
        comment = strpbrk(comment + 1, "#;");
    if (comment)
        *comment = '\0';
    return trim(value);
}

static bool is_section(const char *line)
{
    const char *end = strchr(line, ']');
    return line[0] == '[' && end && is_comment_or_empty(end + 1);
}

static bool parse_setting(char *line, struct dp_setting *setting, struct dp_error *error)
{
    char *sign = strpbrk(line, "=:");
    if (!sign || sign == line)
        return DP_FAIL(error, "%s: '%.80s' is not of the form KEY = VALUE", setting->origin, line);
    *sign = '\0';
    for (char *letter = line; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter += 'a' - 'A';
    setting->key = trim(line);
    setting->value = sign + 1;
    return true;
}

bool dp_ini_read(const char *path, struct dp_heap *heap, struct dp_settings *settings, struct dp_error *error)
{
    struct dp_text contents = {.heap = heap};
    if (!dp_read_file(path, LARGEST_FILE, &contents, error))
        return false;
    if (strlen(contents.bytes) != contents.length)
        return DP_FAIL(error, "%s holds NUL bytes: if it is UTF-16, save it as UTF-8", path);
    make_plain(contents.bytes);
    char *rest = contents.bytes;
    for (int number = 1; rest; number++) {
        char *line = trim(strsep(&rest, "\n"));
        if (is_comment_or_empty(line) || is_section(line))
            continue;
        struct dp_setting setting = {.origin = dp_format(heap, "%s:%d", path, number)};
        if (!parse_setting(line, &setting, error))
            return false;
        DP_APPEND(heap, settings->items, settings->count, setting);
    }
    return true;
}
