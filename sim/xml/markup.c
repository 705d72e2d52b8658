#include "xml/markup.h"

#include <libxml/xmlstring.h>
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
    const bool is_allowed = code == '\n' || code == '\t' || code == '\r' || (code >= ' ' && code < 0xd800) ||
                            (code >= 0xe000 && code < 0xfffe) || (code > 0xffff && code <= 0x10ffff);
    return is_allowed && length == length_of(code) && !dp_continues_a_character(*text) ? length : 0;
}

bool dp_markup_can_hold(const char *text)
{
    for (int length; *text && (length = allowed_length(text));)
        text += length;
    return !*text;
}

void dp_markup_text(struct dp_text *markup, const char *text)
{
    static const char special[] = "<>&\"";
    static const char *const names[] = {"lt", "gt", "amp", "quot"};
    dp_text_append(markup, "", 0);
    for (int length; *text; text += length ? length : 1) {
        length = allowed_length(text);
        if (length == 0)
            dp_text_append(markup, "?", 1);
        else if (strchr("\n\t\r", *text))
            dp_text_print(markup, "&#%d;", *text);
        else if (strchr(special, *text))
            dp_text_print(markup, "&%s;", names[strchr(special, *text) - special]);
        else
            dp_text_append(markup, text, (size_t)length);
    }
}

void dp_markup_between(struct dp_text *markup, const char *opening, const char *text, const char *closing)
{
    dp_text_print(markup, "%s", opening);
    dp_markup_text(markup, text);
    dp_text_print(markup, "%s", closing);
}

void dp_markup_attribute(struct dp_text *markup, const char *name, const char *value)
{
    dp_text_print(markup, " %s", name);
    dp_markup_between(markup, "=\"", value, "\"");
}
