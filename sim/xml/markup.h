/* Text within markup: what XML can hold, and escaping for HTML pages. */
#pragma once

#include "base/text/text.h"

/* In UTF-8, where text may not be cut before such a byte. */
static inline bool dp_continues_a_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* A program may print anything, so in this copy each byte that XML cannot hold is '?'. */
char *dp_markup_filter(struct dp_heap *heap, const char *text);

/* Appends filtered text that stays text, within an element or between double quotes. */
void dp_markup_text(struct dp_text *markup, const char *text);

/* Appends the text between two pieces of markup. */
void dp_markup_between(struct dp_text *markup, const char *opening, const char *text, const char *closing);
