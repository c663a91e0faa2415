#include "report/page.h"

#include "base/text.h"

#include <string.h>

void cordon_html_bytes(GString *page, const char *bytes, gsize size)
{
    g_autoptr(GString) visible = g_string_new(NULL);

    cordon_text_append_escaped(visible, bytes, size, "\t");

    g_autofree char *escaped = g_markup_escape_text(visible->str, (gssize)visible->len);
    g_string_append(page, escaped);
}

void cordon_html(GString *page, const char *markup, ...)
{
    va_list args;

    va_start(args, markup);
    for (const char *c = markup; *c != '\0'; c++) {
        if (*c != '%' || *++c == '%') {
            g_string_append_c(page, *c);
        } else if (*c == 's') {
            const char *text = va_arg(args, const char *);
            cordon_html_bytes(page, text, text != NULL ? strlen(text) : 0);
        } else {
            g_assert(g_str_has_prefix(c, "lld"));
            g_string_append_printf(page, "%lld", va_arg(args, long long));
            c += strlen("ld");
        }
    }
    va_end(args);
}

char *cordon_page_duration(gint64 microseconds)
{
    int seconds = (int)(microseconds / G_USEC_PER_SEC);

    if (seconds < 1)
        return g_strdup_printf("%d ms", (int)(microseconds / 1000));
    if (seconds < 60)
        return g_strdup_printf("%.1f s", (double)microseconds / G_USEC_PER_SEC);
    if (seconds < 3600)
        return g_strdup_printf("%d min %d s", seconds / 60, seconds % 60);
    return g_strdup_printf("%d h %d min", seconds / 3600, seconds / 60 % 60);
}
