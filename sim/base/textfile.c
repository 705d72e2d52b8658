#include "base/textfile.h"

#include "base/files.h"

#include <iconv.h>
#include <string.h>

struct replacement {
    const char *typed, *meant; /* the second is never the longer */
};

static const struct replacement line_marks[] = {
    {"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}, {"\ufeff", ""}};

static const struct replacement lookalikes[] = {
    {"\u200b", ""},  {"\u00a0", " "}, {"\u202f", " "}, {"\u201c", "\""}, {"\u201d", "\""},
    {"\u2018", "'"}, {"\u2019", "'"}, {"\u2212", "-"}, {"\x1a", ""},
};

static void replace_all(struct dp_text *text, const struct replacement *table, size_t count)
{
    char *to = text->bytes;
    for (const char *from = text->bytes; *from;) {
        size_t i = 0;
        while (i < count && !(*from == *table[i].typed && dp_has_prefix(from, table[i].typed)))
            i++;
        if (i == count) {
            *to++ = *from++;
        } else {
            to = mempcpy(to, table[i].meant, strlen(table[i].meant));
            from += strlen(table[i].typed);
        }
    }
    *to = '\0';
    text->length = (size_t)(to - text->bytes);
}

static bool is_ascii(const struct dp_text *text)
{
    unsigned char seen = 0;
    for (size_t i = 0; i < text->length; i++)
        seen |= (unsigned char)text->bytes[i];
    return seen < 0x80;
}

/* Leaves the text as it is on failure. */
static bool convert(struct dp_text *text, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1)
        return false;
    struct dp_text converted = {.heap = text->heap};
    char *rest = text->bytes, chunk[4096];
    size_t left = text->length, made;
    do {
        char *end = chunk;
        size_t room = sizeof chunk;
        iconv(converter, &rest, &left, &end, &room);
        made = (size_t)(end - chunk);
        dp_text_append(&converted, chunk, made);
    } while (left > 0 && made > 0);
    iconv_close(converter);
    dp_free(left == 0 ? text->bytes : converted.bytes);
    if (left == 0)
        *text = converted;
    return left == 0;
}

/* By its mark, or by the zero that goes with a first letter. Null if it is not. */
static const char *kind_of_utf16(const struct dp_text *text)
{
    const unsigned char *start = (const unsigned char *)text->bytes;
    if (text->length < 2)
        return NULL;
    if ((start[0] == 0xff && start[1] == 0xfe) || (start[0] && !start[1]))
        return "UTF-16LE";
    return (start[0] == 0xfe && start[1] == 0xff) || (!start[0] && start[1]) ? "UTF-16BE" : NULL;
}

bool dp_text_decode(struct dp_text *text, const char *legacy_encoding, const char *path,
                    struct dp_error *error)
{
    const char *utf16 = kind_of_utf16(text);
    const bool is_decoded = utf16 ? convert(text, utf16)
                                  : is_ascii(text) || convert(text, "UTF-8") ||
                                        (legacy_encoding && convert(text, legacy_encoding)) ||
                                        convert(text, "WINDOWS-1252");
    if (!is_decoded || strlen(text->bytes) != text->length)
        return DP_FAIL(error, "%s is not a text file", path);
    replace_all(text, line_marks, DP_COUNT_OF(line_marks));
    return true;
}

char *dp_read_lines(struct dp_heap *heap, const char *path, size_t limit, struct dp_error *error)
{
    struct dp_text text = {.heap = heap};
    if (!dp_read_file(path, limit, &text, error) || !dp_text_decode(&text, NULL, path, error))
        return NULL;
    replace_all(&text, lookalikes, DP_COUNT_OF(lookalikes));
    return text.bytes;
}

char *dp_trim(char *text)
{
    static const char blanks[] = " \t\f\v\r\n";
    text += strspn(text, blanks);
    for (size_t length = strlen(text); length > 0 && strchr(blanks, text[length - 1]);)
        text[--length] = '\0';
    return text;
}
