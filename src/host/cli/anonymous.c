/*
 * An error may quote anything, so this goes by what is known to be the user's and by the shape of
 * a path. Known folders are matched whole, since a blank in one would otherwise end the path.
 */
#include "cli/anonymous.h"

#include "base/dirs.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define HIDDEN "<hidden>"
/* A shorter value of a variable is no secret, and would match numbers and small words. */
#define SHORTEST_VALUE 5

typedef struct {
    char *text;
    const char *label; /* of a folder whose contents are named by cordon; or NULL */
} Private;

static void clear_private(gpointer data)
{
    g_free(((Private *)data)->text);
}

static gboolean is_systems(const char *path)
{
    return g_regex_match_simple(
        "^/((usr/(local/)?)?(s?bin|lib|lib64|libexec|share)|dev|proc|System|"
        "opt/homebrew)(/|$)",
        path, 0, 0);
}

static void add(GArray *all, const char *text, const char *label)
{
    if (text == NULL || strlen(text) < 2 || (label == NULL && is_systems(text)))
        return;

    Private private = { cordon_text_escape(text), label };
    g_array_append_val(all, private);
}

/* Takes @path. */
static void add_folder(GArray *all, char *path, const char *label)
{
    g_autofree char *real = realpath(path, NULL);

    add(all, path, label);
    add(all, real, label);
    g_free(path);
}

static void add_environment(GArray *all)
{
    g_auto(GStrv) variables = g_get_environ();
    g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") != NULL ? g_getenv("PATH") : "", ":", -1);

    for (char **folder = folders; *folder != NULL; folder++)
        add_folder(all, g_strdup(*folder), NULL);
    for (char **variable = variables; *variable != NULL; variable++) {
        const char *equals = strchr(*variable, '=');

        if (equals != NULL && strlen(equals + 1) >= SHORTEST_VALUE)
            add(all, equals + 1, NULL);
    }
}

static GArray *list_private(void)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Private));
    g_autofree char *helper = cordon_helper_path("cordon-init");
    g_autofree char *host = g_strndup(g_get_host_name(), strcspn(g_get_host_name(), "."));

    g_array_set_clear_func(all, clear_private);
    add_folder(all, cordon_dir_path(CORDON_DIR_DATA, NULL), "<data>");
    add_folder(all, cordon_dir_path(CORDON_DIR_CACHE, NULL), "<cache>");
    add_folder(all, cordon_dir_path(CORDON_DIR_STATE, NULL), "<state>");
    add_folder(all, cordon_dir_path(CORDON_DIR_LOCAL, NULL), "<state>");
    add_folder(all, g_path_get_dirname(helper), "<programs>");
    add_folder(all, g_strdup(g_get_home_dir()), NULL);
    add_folder(all, g_get_current_dir(), NULL);
    add(all, g_get_user_name(), NULL);
    add(all, g_get_real_name(), NULL);
    add(all, g_get_host_name(), NULL);
    add(all, host, NULL);
    add_environment(all);
    return all;
}

/* Returns: the longest that @at starts with, up to the end of a word; or NULL. */
static const Private *find_private(const GArray *all, const char *at)
{
    const Private *found = NULL;

    for (guint i = 0; i < all->len; i++) {
        const Private *private = &g_array_index(all, Private, i);
        gsize length = strlen(private->text);

        if (g_str_has_prefix(at, private->text) && !g_ascii_isalnum(at[length]) &&
            (found == NULL || length > strlen(found->text)))
            found = private;
    }
    return found;
}

/* The rest of a word, less the punctuation that ends it. */
static gsize word_length(const char *at)
{
    gsize length = strcspn(at, " ");

    while (length > 0 && strchr(":;,.)'\"`", at[length - 1]) != NULL)
        length--;
    return length;
}

char *cordon_anonymous_line(const char *line)
{
    g_autoptr(GArray) all = list_private();
    GString *shown = g_string_new(NULL);

    for (const char *at = line; *at != '\0';) {
        gboolean starts_word = at == line || !g_ascii_isalnum(at[-1]);
        const Private *private = starts_word ? find_private(all, at) : NULL;

        if (private != NULL && private->label != NULL) {
            g_string_append(shown, private->label);
            at += strlen(private->text);
            if (*at == '/')
                g_string_append_c(shown, *at++);
        } else if (private != NULL || (starts_word && *at == '/' && !is_systems(at))) {
            g_string_append(shown, HIDDEN);
            at += private != NULL ? strlen(private->text) : 0;
            at += word_length(at);
        } else {
            g_string_append_c(shown, *at++);
        }
    }
    return g_string_free(shown, FALSE);
}
