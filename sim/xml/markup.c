#include "xml/markup.h"

#include <libxml/chvalid.h>
#include <libxml/entities.h>
#include <libxml/parser.h>
#include <string.h>

/* Of the shortest form of a character in UTF-8, which is the only valid one. */
static int length_of(int code)
{
    return 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
}

/* Of the character that the text starts with, or 0 if XML cannot hold it. */
static int allowed_length(const char *text)
{
    int length = (int)strnlen(text, 4);
    const int code = xmlGetUTF8Char((const unsigned char *)text, &length);
    return xmlIsCharQ(code) && length == length_of(code) && !dp_continues_a_character(*text) ? length : 0;
}

char *dp_markup_filter(struct dp_heap *heap, const char *text)
{
    char *legal = dp_copy_text(heap, text);
    for (char *next = legal; *next; next += allowed_length(next))
        if (!allowed_length(next))
            *next = '?';
    return legal;
}

void dp_markup_text(struct dp_text *markup, const char *text)
{
    char *legal = dp_markup_filter(NULL, text);
    xmlChar *escaped = xmlEncodeSpecialChars(NULL, (const xmlChar *)legal);
    dp_text_print(markup, "%s", (const char *)escaped);
    xmlFree(escaped);
    dp_free(legal);
}

void dp_markup_between(struct dp_text *markup, const char *opening, const char *text, const char *closing)
{
    dp_text_print(markup, "%s", opening);
    dp_markup_text(markup, text);
    dp_text_print(markup, "%s", closing);
}
