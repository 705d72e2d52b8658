#include "checkpoint/ini.h"

#include "base/text/textfile.h"

#include <string.h>

enum { LARGEST_FILE = 1 << 20 };

static const char BLANKS[] = " \t\f\v";

static bool is_comment_or_empty(const char *text)
{
    return strchr("#;", text[strspn(text, BLANKS)]) != NULL;
}

char *dp_ini_value(const char *typed, bool is_path, struct dp_heap *heap, struct dp_error *error)
{
    char *value = dp_trim(dp_copy_text(heap, typed));
    if (*value == '"' || *value == '\'') {
        char *end = strchr(value + 1, *value);
        if (!end || !is_comment_or_empty(end + 1)) {
            dp_error_set(error, "%s %s", value, end ? "goes on after its quotes" : "lacks its closing quote");
            return NULL;
        }
        *end = '\0';
        return value + 1;
    }
    if (dp_has_prefix(value, "\u201c") || dp_has_prefix(value, "\u201e") || dp_has_prefix(value, "\u2018")) {
        dp_error_set(error, "%s starts with a typographic quote; put plain quotes around the value", value);
        return NULL;
    }
    char *comment = strpbrk(value, "#;");
    while (is_path && comment && comment != value && !strchr(BLANKS, comment[-1]))
        comment = strpbrk(comment + 1, "#;");
    if (comment)
        *comment = '\0';
    return dp_trim(value);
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
    setting->key = dp_lower_case(dp_trim(line));
    setting->value = sign + 1;
    return true;
}

static const char *section_of_scratch(const struct dp_settings *settings)
{
    for (size_t i = 0; i < settings->count; i++)
        if (strcmp(settings->items[i].key, "scratch") == 0)
            return settings->items[i].section;
    return "";
}

bool dp_ini_read(const char *path, struct dp_heap *heap, struct dp_settings *settings, struct dp_error *error)
{
    char *rest = dp_read_lines(heap, path, LARGEST_FILE, error);
    if (!rest)
        return false;
    struct dp_settings all = {0};
    const char *section = "";
    for (int number = 1; rest; number++) {
        char *line = dp_trim(strsep(&rest, "\n"));
        if (is_section(line)) {
            *strchr(line, ']') = '\0';
            section = dp_lower_case(dp_trim(line + 1));
        } else if (!is_comment_or_empty(line)) {
            struct dp_setting setting = {.origin = dp_format(heap, "%s:%d", path, number),
                                         .section = section};
            if (!parse_setting(line, &setting, error))
                return false;
            DP_APPEND(heap, all.items, all.count, setting);
        }
    }
    const char *ours = section_of_scratch(&all);
    for (size_t i = 0; i < all.count; i++) {
        if (!*all.items[i].section || strcmp(all.items[i].section, ours) == 0)
            DP_APPEND(heap, settings->items, settings->count, all.items[i]);
        else
            DP_APPEND(heap, settings->others, settings->other_count, all.items[i]);
    }
    dp_free(all.items);
    return true;
}
