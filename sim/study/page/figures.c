#include "study/page/figures.h"

#include <math.h>
#include <stdio.h>

enum { TICKS = 5, MOST_TICKS = 12 };

double dp_scale_at(struct dp_scale scale, double value)
{
    const double share = (value - scale.least) / (scale.most - scale.least);
    return scale.from + (scale.to - scale.from) * (isfinite(share) ? fmin(fmax(share, 0), 1) : 0.5);
}

struct unit {
    double seconds;
    const char *name;
};

/* One unit serves a whole axis of long times. Any other has no name. */
static struct unit unit_of(struct dp_scale scale, const char *column)
{
    static const struct unit units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}};
    for (size_t i = 0; dp_column_is_time(column) && i < DP_COUNT_OF(units); i++)
        if (scale.most >= TICKS * units[i].seconds)
            return units[i];
    return (struct unit){1, NULL};
}

double dp_scale_step(struct dp_scale scale, const char *column)
{
    const double unit = unit_of(scale, column).seconds;
    const double rough = (scale.most - scale.least) / TICKS / unit, power = pow(10, floor(log10(rough)));
    const double digit = rough / power;
    return unit * power * (digit < 1.5 ? 1 : digit < 3.5 ? 2 : digit < 7.5 ? 5 : 10);
}

struct dp_label dp_scale_label(struct dp_scale scale, const char *column, double value)
{
    const struct unit unit = unit_of(scale, column);
    struct dp_label label = dp_column_label(column, value);
    if (unit.name)
        snprintf(label.text, sizeof label.text, "%g %s", value / unit.seconds, unit.name);
    return label;
}

void dp_figure_open(struct dp_text *page, const char *description, double height)
{
    dp_text_print(page, "<svg role=\"img\" viewBox=\"0 0 %d %.0f\"", DP_FIGURE_WIDTH, height);
    dp_markup_between(page, " aria-label=\"", description, "\"");
    dp_text_print(page, ">\n");
}

/* In UTF-8. */
static const char *after_letters(const char *text, size_t count)
{
    for (; *text && count > 0; count--)
        for (text++; (*text & 0xc0) == 0x80;)
            text++;
    return text;
}

void dp_figure_label(struct dp_text *page, const char *style, double x, double y, const char *text,
                     size_t room)
{
    dp_text_print(page, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">", style, x, y);
    if (*after_letters(text, room)) {
        dp_markup_text(page,
                       dp_format(page->heap, "%.*s", (int)(after_letters(text, room - 1) - text), text));
        dp_markup_between(page, "&#8230;<title>", text, "</title>");
    } else {
        dp_markup_text(page, text);
    }
    dp_text_print(page, "</text>\n");
}

void dp_figure_box(struct dp_text *page, const char *style, double x, double y, double width, double height,
                   const char *hint)
{
    dp_text_print(page, "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\">", style, x,
                  y, fmax(width, 0), height);
    dp_markup_between(page, "<title>", hint, "</title></rect>\n");
}

void dp_figure_time_axis(struct dp_text *page, struct dp_scale scale, double top, double bottom)
{
    const double step = dp_scale_step(scale, "makespan");
    for (int tick = 0; tick < MOST_TICKS && tick * step <= scale.most; tick++) {
        const double x = dp_scale_at(scale, tick * step);
        dp_text_print(page, "<path class=\"grid\" d=\"M%.1f %.1fV%.1f\"/>", x, top, bottom);
        dp_figure_label(page, "middle", x, bottom + 16, dp_scale_label(scale, "makespan", tick * step).text,
                        sizeof(struct dp_label));
    }
}

void dp_figure_key(struct dp_text *page, const char *style, const char *text)
{
    dp_text_print(page, "<span><i class=\"%s\"></i>", style);
    dp_markup_between(page, "", text, "</span>");
}

size_t dp_window_around(size_t best, size_t count, size_t room)
{
    if (count <= room || best < room / 2)
        return 0;
    return best - room / 2 < count - room ? best - room / 2 : count - room;
}
