#include "base/text/textfile.h"

#include "base/os/files.h"

#include <iconv.h>
#include <string.h>

#define UTF8_MARK "\ufeff"

static bool convert_utf16(struct dp_text *text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1)
        return false;
    const size_t capacity = 2 * text->length;
    char *converted = dp_alloc(text->heap, capacity), *from = text->bytes, *to = converted;
    size_t left = text->length, room = capacity;
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    dp_free(text->bytes);
    *text = (struct dp_text){text->heap, converted, capacity - room, capacity};
    return left == 0;
}

/* A file that has been through Windows twice has "\r\r\n". */
static void unify_line_ends(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n' && !dp_has_prefix(from + 1, "\r\n"))
            *to++ = '\n';
    }
    *to = '\0';
}

char *dp_read_lines(struct dp_heap *heap, const char *path, size_t limit, struct dp_error *error)
{
    struct dp_text text = {.heap = heap};
    if (!dp_read_file(path, limit, &text, error))
        return NULL;
    const bool is_utf16 = dp_has_prefix(text.bytes, "\xff\xfe") || dp_has_prefix(text.bytes, "\xfe\xff");
    if ((is_utf16 && !convert_utf16(&text)) || strlen(text.bytes) != text.length) {
        dp_error_set(error, "%s is not a text file, or is UTF-16 with no byte order mark; save it as UTF-8",
                     path);
        return NULL;
    }
    if (dp_has_prefix(text.bytes, UTF8_MARK))
        dp_text_drop(&text, strlen(UTF8_MARK));
    unify_line_ends(text.bytes);
    return text.bytes;
}

/* Of the blank that `text` starts with, or 0. Web pages and word processors leave the last three. */
static size_t blank_length(const char *text)
{
    static const char *const blanks[] = {" ", "\t", "\f", "\v", "\r", "\n", "\u00a0", "\u200b", "\u202f"};
    for (size_t i = 0; i < DP_COUNT_OF(blanks); i++)
        if (*text == *blanks[i] && dp_has_prefix(text, blanks[i]))
            return strlen(blanks[i]);
    return 0;
}

char *dp_trim(char *text)
{
    while (blank_length(text))
        text += blank_length(text);
    char *end = text;
    for (char *next = text; *next;) {
        const size_t blank = blank_length(next);
        next += blank ? blank : 1;
        end = blank ? end : next;
    }
    *end = '\0';
    return text;
}
