#include "intake/lines.h"

#include "changes/path.h"

#include <string.h>

/* With more than this many gone, nobody was touching them up. */
#define COMPARED_MAX 64
/* Anyone's code has "});" and "else:". */
#define TELLING_LENGTH 8

static const char *skip_return(const char *at, const char *end)
{
    return end - at > 1 && at[0] == '\r' && at[1] == '\n' ? at + 1 : at;
}

gboolean cordon_lines_equal(GBytes *a, GBytes *b)
{
    gsize one_size, other_size;
    const char *one = g_bytes_get_data(a, &one_size), *other = g_bytes_get_data(b, &other_size);

    if (one_size == 0 || other_size == 0)
        return one_size == other_size;

    const char *one_end = one + one_size, *other_end = other + other_size;
    for (; one < one_end && other < other_end; one++, other++) {
        one = skip_return(one, one_end);
        other = skip_return(other, other_end);
        if (*one != *other)
            return FALSE;
    }
    return one == one_end && other == other_end;
}

static GHashTable *split(GBytes *bytes)
{
    GHashTable *lines = cordon_change_path_table(NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    gsize size;
    const char *text = g_bytes_get_data(bytes, &size);

    for (gsize i = 0; i <= size; i++) {
        if (i < size && !g_ascii_isspace(text[i])) {
            g_string_append_c(line, text[i]);
        } else if (line->len > 0 && (i == size || text[i] == '\n')) {
            g_hash_table_add(lines, g_strdup(line->str));
            g_string_truncate(line, 0);
        }
    }
    return lines;
}

/* Whether three quarters of @line start or end @other. */
static gboolean resembles(const char *line, const char *other)
{
    gsize length = strlen(line), other_length = strlen(other), front = 0, back = 0;
    gsize shorter = MIN(length, other_length);

    while (front < shorter && line[front] == other[front])
        front++;
    while (front + back < shorter && line[length - back - 1] == other[other_length - back - 1])
        back++;
    return 4 * (front + back) >= 3 * length;
}

static gboolean has_likeness(const GPtrArray *lost, GHashTable *now, GHashTable *given,
                             GHashTable *committed)
{
    GHashTableIter iter;
    gpointer line;

    g_hash_table_iter_init(&iter, now);
    while (lost->len <= COMPARED_MAX && g_hash_table_iter_next(&iter, &line, NULL)) {
        if (g_hash_table_contains(given, line) || g_hash_table_contains(committed, line))
            continue;
        for (guint i = 0; i < lost->len; i++) {
            if (resembles(lost->pdata[i], line))
                return TRUE;
        }
    }
    return FALSE;
}

gboolean cordon_lines_all_lost(GBytes *committed, GBytes *own, GBytes *given, GBytes *now)
{
    g_autoptr(GHashTable) in_committed = split(committed), in_own = split(own);
    g_autoptr(GHashTable) in_given = split(given), in_now = split(now);
    g_autoptr(GPtrArray) lost = g_ptr_array_new();
    gboolean any_telling = FALSE, short_one_stays = FALSE;
    GHashTableIter iter;
    gpointer line;

    g_hash_table_iter_init(&iter, in_own);
    while (g_hash_table_iter_next(&iter, &line, NULL)) {
        gboolean telling = strlen(line) >= TELLING_LENGTH,
                 stays = g_hash_table_contains(in_now, line);

        if (g_hash_table_contains(in_committed, line) || !g_hash_table_contains(in_given, line))
            continue;
        if (stays && telling)
            return FALSE;
        any_telling |= telling;
        short_one_stays |= stays;
        if (!stays)
            g_ptr_array_add(lost, line);
    }
    if (short_one_stays && !any_telling)
        return FALSE;
    return lost->len > 0 && !has_likeness(lost, in_now, in_given, in_committed);
}

gboolean cordon_lines_all_kept(GBytes *committed, GBytes *own, GBytes *now)
{
    g_autoptr(GHashTable) in_committed = split(committed), in_own = split(own), in_now = split(now);
    GHashTable *sides[] = { in_committed, in_own };
    gboolean any = FALSE;
    GHashTableIter iter;
    gpointer line;

    for (int added = FALSE; added <= TRUE; added++) {
        g_hash_table_iter_init(&iter, sides[added]);
        while (g_hash_table_iter_next(&iter, &line, NULL)) {
            if (g_hash_table_contains(sides[!added], line))
                continue;
            if (g_hash_table_contains(in_now, line) != added)
                return FALSE;
            any = TRUE;
        }
    }
    return any;
}
