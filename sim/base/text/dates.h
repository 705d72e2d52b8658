/* Dates as logs and spreadsheets write them. */
#pragma once

#include <stdbool.h>

/* Unix times: the date as read with its day before its month, and with its month first. They differ only for
 * the likes of 03/04/2024, and a reading that gives no date is NaN. */
struct dp_date {
    double day_first, month_first;
};

/* Takes a date with a year of four digits, which a time of day and a zone may follow. It is in UTC unless it
 * says otherwise. False if neither reading gives a date. */
bool dp_parse_date(const char *text, struct dp_date *date);
