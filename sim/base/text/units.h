/* Numbers as users type and read them. No parser accepts trailing text or writes its result on failure, and
 * none depends on the locale. */
#pragma once

#include "base/error.h"

#include <stdint.h>

bool dp_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value, struct dp_error *error);

/* These take finite values of zero or more. */
bool dp_parse_number(const char *text, double *value, struct dp_error *error);
bool dp_parse_time(const char *text, double *seconds, struct dp_error *error); /* ns us ms s min h d y */
bool dp_parse_rate(const char *text, double *bytes_per_second, struct dp_error *error); /* 10GBps, 1 Gb/s */
bool dp_parse_speed(const char *text, double *flops, struct dp_error *error); /* 10Gf, 2 teraflops */

bool dp_parse_size(const char *text, int64_t *bytes, struct dp_error *error); /* 512, 4kB, 16MiB */

struct dp_label {
    char text[32];
};

/* For people: "1.5 ms", "2.25 h"; "4 KiB". */
struct dp_label dp_time_label(double seconds);
struct dp_label dp_size_label(double bytes);

/* With a decimal prefix: "10 Gf"; "12.5 GB/s". */
struct dp_label dp_scaled_label(double value, const char *unit);
struct dp_label dp_rate_label(double bytes_per_second);
