#include "base/text/dates.h"

#include "base/list.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <string.h>
#include <time.h>

/* strptime takes "24" for the year 24. */
enum { FIRST_YEAR = 1970, TM_YEAR_BASE = 1900 };

/* Where there is one format, it serves both readings. With points, the day comes first everywhere. */
static const struct {
    const char *day_first, *month_first;
} layouts[] = {
    {"%Y-%m-%d", NULL},       {"%Y/%m/%d", NULL},       {"%Y.%m.%d", NULL},        {"%Y-%b-%d", NULL},
    {"%d.%m.%Y", NULL},       {"%d. %b %Y", NULL},      {"%d %b %Y", NULL},        {"%d-%b-%Y", NULL},
    {"%d/%b/%Y", NULL},       {"%b %d, %Y", NULL},      {"%b %d %Y", NULL},        {"%b %d %T %Y", NULL},
    {"%d/%m/%Y", "%m/%d/%Y"}, {"%d-%m-%Y", "%m-%d-%Y"}, {"%b %d %T UTC %Y", NULL},
};

/* Each of these returns what follows that which it read, or null. */
static const char *read_fields(const char *text, const char *format, struct tm *fields)
{
    const locale_t plain = newlocale(LC_TIME_MASK, "C", (locale_t)0);
    struct tm read = *fields;
    const char *rest = strptime_l(text, format, &read, plain);
    freelocale(plain);
    if (rest)
        *fields = read;
    return rest;
}

static const char *read_clock(const char *text, struct tm *fields, double *fraction)
{
    static const char *const clocks[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"};
    const char *rest = NULL;
    for (size_t i = 0; !rest && i < DP_COUNT_OF(clocks); i++)
        rest = read_fields(text, clocks[i], fields);
    if (rest && (*rest == '.' || *rest == ','))
        for (double weight = 0.1; isdigit((unsigned char)*++rest); weight /= 10)
            *fraction += (*rest - '0') * weight;
    return rest;
}

static const char *read_zone(const char *text, struct tm *fields)
{
    text += strspn(text, " ");
    if (strncmp(text, "UTC", 3) == 0 || strncmp(text, "GMT", 3) == 0)
        text += 3;
    return *text ? read_fields(text, "%z", fields) : text;
}

static double read_date(const char *text, const char *format)
{
    struct tm fields = {0};
    double fraction = 0;
    const char *rest = read_fields(text, format, &fields);
    if (rest && *rest)
        rest = strchr("T ,:_", *rest) ? read_clock(rest + 1, &fields, &fraction) : NULL;
    if (rest)
        rest = read_zone(rest, &fields);
    if (!rest || *rest || fields.tm_year + TM_YEAR_BASE < FIRST_YEAR)
        return NAN;
    const long offset = fields.tm_gmtoff;
    const int day = fields.tm_mday;
    const double seconds = (double)(timegm(&fields) - offset) + fraction;
    return fields.tm_mday == day ? seconds : NAN; /* timegm takes 30 February for a day in March */
}

bool dp_parse_date(const char *text, struct dp_date *date)
{
    const char *after_weekday = read_fields(text, "%a", &(struct tm){0});
    if (after_weekday)
        text = after_weekday + strspn(after_weekday, ", ");
    for (size_t i = 0; i < DP_COUNT_OF(layouts); i++) {
        date->day_first = read_date(text, layouts[i].day_first);
        date->month_first =
            layouts[i].month_first ? read_date(text, layouts[i].month_first) : date->day_first;
        if (!isnan(date->day_first) || !isnan(date->month_first))
            return true;
    }
    return false;
}
