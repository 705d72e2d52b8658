/* Writing XML and HTML. */
#pragma once

#include "base/text/text.h"

/* In UTF-8, where text may not be cut before such a byte. */
static inline bool dp_continues_a_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

bool dp_markup_can_hold(const char *text);

/* Appends text that stays text, within an element or between double quotes. A program may print anything, so
 * what XML cannot hold becomes '?'. */
void dp_markup_text(struct dp_text *markup, const char *text);

/* Appends ' NAME="VALUE"'. */
void dp_markup_attribute(struct dp_text *markup, const char *name, const char *value);

/* Appends the text between two pieces of markup. */
void dp_markup_between(struct dp_text *markup, const char *opening, const char *text, const char *closing);
