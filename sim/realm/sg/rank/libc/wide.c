/* Wide characters on standard output and error. The ranks' streams can carry only bytes, so they are
 * converted here. */
#include "realm/sg/rank/internal.h"

#include <stdlib.h>
#include <wchar.h>

static int wrap_fputws(const wchar_t *text, FILE *file)
{
    return dp_console_owns(file) ? fprintf(file, "%ls", text) : fputws(text, file);
}

static wint_t wrap_fputwc(wchar_t character, FILE *file)
{
    if (!dp_console_owns(file))
        return fputwc(character, file);
    return fprintf(file, "%lc", (wint_t)character) < 0 ? WEOF : (wint_t)character;
}

static wint_t wrap_putwchar(wchar_t character)
{
    return wrap_fputwc(character, stdout);
}

static int wrap_vfwprintf(FILE *file, const wchar_t *format, va_list arguments)
{
    if (!dp_console_owns(file))
        return vfwprintf(file, format, arguments);
    wchar_t *text;
    size_t size;
    FILE *memory = open_wmemstream(&text, &size);
    if (!memory)
        return -1;
    const int length = vfwprintf(memory, format, arguments);
    const bool is_written = fclose(memory) == 0 && wrap_fputws(text, file) >= 0;
    free(text);
    return is_written ? length : -1;
}

#define WIDE_PRINTF(name, file, ...)                                \
    static int name(__VA_ARGS__, ...)                               \
    {                                                               \
        va_list arguments;                                          \
        va_start(arguments, format);                                \
        const int length = wrap_vfwprintf(file, format, arguments); \
        va_end(arguments);                                          \
        return length;                                              \
    }
#define UNUSED_LEVEL int level __attribute__((unused))
WIDE_PRINTF(wrap_wprintf, stdout, const wchar_t *format)
WIDE_PRINTF(wrap_fwprintf, file, FILE *file, const wchar_t *format)
WIDE_PRINTF(checked_wprintf, stdout, UNUSED_LEVEL, const wchar_t *format)
WIDE_PRINTF(checked_fwprintf, file, FILE *file, UNUSED_LEVEL, const wchar_t *format)

static int wrap_vwprintf(const wchar_t *format, va_list arguments)
{
    return wrap_vfwprintf(stdout, format, arguments);
}

static int checked_vwprintf(UNUSED_LEVEL, const wchar_t *format, va_list arguments)
{
    return wrap_vfwprintf(stdout, format, arguments);
}

static int checked_vfwprintf(FILE *file, UNUSED_LEVEL, const wchar_t *format, va_list arguments)
{
    return wrap_vfwprintf(file, format, arguments);
}

const struct dp_redirect dp_wide_redirects[] = {
    DP_REDIRECT("fputws", wrap_fputws),
    DP_REDIRECT("fputwc", wrap_fputwc),
    DP_REDIRECT("putwc", wrap_fputwc),
    DP_REDIRECT("putwchar", wrap_putwchar),
    DP_REDIRECT_PRINTF_FAMILY(wprintf),
    DP_REDIRECT_PRINTF_FAMILY(fwprintf),
    {0},
};
