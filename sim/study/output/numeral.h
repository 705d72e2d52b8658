/* Numbers as programs print them: in C's and Fortran's forms, with thousands marks, or with a unit. */
#pragma once

#include "base/text/text.h"

/* The length of the plain number that the text starts with, such as -1.5e-3, 0.125D+02 or 0.1-100, or 0. */
size_t dp_numeral_length(const char *text);

/* Likewise of a NaN, an infinity, or the stars of a Fortran field that is too narrow. */
size_t dp_nonfinite_length(const char *text);

/* The value of all of `text`, or NaN. Any mark but the decimal one must set thousands apart. */
double dp_numeral_value(const char *text, char decimal_mark);

/* A unit of time, size, rate or speed in seconds, bytes or flops. Zero for any other word. */
double dp_unit_factor(const char *unit);
