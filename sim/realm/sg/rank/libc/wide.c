/* Wide characters on standard output and error. The ranks' streams can carry only bytes, so they are
 * converted here. */
#include "realm/sg/rank/internal.h"

#include <stdlib.h>
#include <wchar.h>

static int guest_fputws(const wchar_t *text, FILE *file)
{
    return dp_console_owns(file) ? fprintf(file, "%ls", text) : fputws(text, file);
}

static wint_t guest_fputwc(wchar_t character, FILE *file)
{
    if (!dp_console_owns(file))
        return fputwc(character, file);
    return fprintf(file, "%lc", (wint_t)character) < 0 ? WEOF : (wint_t)character;
}

static wint_t guest_putwchar(wchar_t character)
{
    return guest_fputwc(character, stdout);
}

static int guest_vfwprintf(FILE *file, const wchar_t *format, va_list arguments)
{
    if (!dp_console_owns(file))
        return vfwprintf(file, format, arguments);
    wchar_t *text;
    size_t size;
    FILE *memory = open_wmemstream(&text, &size);
    if (!memory)
        return -1;
    const int length = vfwprintf(memory, format, arguments);
    const bool is_written = fclose(memory) == 0 && guest_fputws(text, file) >= 0;
    free(text);
    return is_written ? length : -1;
}

#define WIDE_PRINTF(name, file, ...)                                 \
    static int name(__VA_ARGS__, ...)                                \
    {                                                                \
        va_list arguments;                                           \
        va_start(arguments, format);                                 \
        const int length = guest_vfwprintf(file, format, arguments); \
        va_end(arguments);                                           \
        return length;                                               \
    }
#define UNUSED_LEVEL int level __attribute__((unused))
WIDE_PRINTF(guest_wprintf, stdout, const wchar_t *format)
WIDE_PRINTF(guest_fwprintf, file, FILE *file, const wchar_t *format)
WIDE_PRINTF(checked_wprintf, stdout, UNUSED_LEVEL, const wchar_t *format)
WIDE_PRINTF(checked_fwprintf, file, FILE *file, UNUSED_LEVEL, const wchar_t *format)

static int guest_vwprintf(const wchar_t *format, va_list arguments)
{
    return guest_vfwprintf(stdout, format, arguments);
}

static int checked_vwprintf(UNUSED_LEVEL, const wchar_t *format, va_list arguments)
{
    return guest_vfwprintf(stdout, format, arguments);
}

static int checked_vfwprintf(FILE *file, UNUSED_LEVEL, const wchar_t *format, va_list arguments)
{
    return guest_vfwprintf(file, format, arguments);
}

const struct dp_redirect dp_wide_redirects[] = {
    DP_REDIRECT("fputws", guest_fputws),
    DP_REDIRECT("fputwc", guest_fputwc),
    DP_REDIRECT("putwc", guest_fputwc),
    DP_REDIRECT("putwchar", guest_putwchar),
    DP_REDIRECT_PRINTF_FAMILY(wprintf),
    DP_REDIRECT_PRINTF_FAMILY(fwprintf),
    {0},
};
