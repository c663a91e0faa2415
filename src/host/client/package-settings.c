#include "client/package-settings.h"

#include "base/error.h"
#include "base/notice.h"
#include "base/process.h"
#include "client/session-exec.h"
#include "client/session-private.h"
#include "policy/mirrors.h"
#include "wire/boot.h"

#define BEGIN "cordon: from the settings on the host"
#define END "cordon: end"
#define WRITTEN "/run/cordon/package-settings"

enum {
    PATIENCE_MS = 120 * 1000
};

/*
 * What cordon writes stands between two comments, and the rest of a file is the guest's own. Under
 * emulation each process is dear, so the shell does what it can by itself.
 */
static const char functions[] =
    "read_rest() {\n"
    "    rest= ours=\n"
    "    [ ! -f \"$1\" ] || while IFS= read -r line || [ -n \"$line\" ]; do\n"
    "        case $line in\n"
    "        *'" BEGIN "'*) ours=1 ;;\n"
    "        *'" END "'*) ours= ;;\n"
    "        *) [ -n \"$ours\" ] || rest=\"$rest$line\n\" ;;\n"
    "        esac\n"
    "    done <\"$1\"\n"
    "}\n"
    "made() { case $1 in " CORDON_GUEST_HOME "/*) users=\"$users $1\" ;; esac; }\n"
    "folder() { [ -d \"$1/\" ] || { folder \"${1%/*}\" && mkdir \"$1\" && made \"$1\"; }; }\n"
    "put() {\n"
    "    read_rest \"$1\"\n"
    /* In the other formats, two halves do not make a whole. */
    "    case $1 in *.npmrc | *.netrc | */env) ;; *) [ -z \"$rest\" ] || return 0 ;; esac\n"
    "    folder \"${1%/*}\" && printf %s%s \"$text\" \"$rest\" >\"$1\" && made \"$1\" &&\n"
    "        echo \"$1\" >>" WRITTEN " || exit\n"
    "}\n"
    "take_out() {\n"
    "    read_rest \"$1\"\n"
    "    if [ -n \"$rest\" ]; then printf %s \"$rest\" >\"$1\"; else rm -f \"$1\"; fi\n"
    "}\n"
    "users=\n";

static char *enclose(const CordonGuestFile *file)
{
    gboolean xml = g_str_has_suffix(file->path, ".xml");
    const char *open = xml ? "<!--" : g_str_has_suffix(file->path, ".gradle") ? "//" : "#";
    const char *close = xml ? " -->" : "";

    return g_strdup_printf("%s " BEGIN "%s\n%s%s " END "%s\n", open, close, file->text->str, open,
                           close);
}

/* The placeholders are known only in the guest, as variables. */
static char *quote(const CordonGuestFile *file)
{
    g_autofree char *text = enclose(file);
    g_auto(GStrv) parts = g_strsplit(text, CORDON_SECRET_MARK, -1);
    GString *word = g_string_new(NULL);

    for (gsize i = 0; parts[i] != NULL; i++) {
        g_autofree char *part =
            i % 2 == 0 ? g_shell_quote(parts[i]) : g_strdup_printf("\"$%s\"", parts[i]);

        g_string_append(word, part);
    }
    return g_string_free(word, FALSE);
}

static char *make_script(const GPtrArray *files)
{
    GString *script = g_string_new(functions);

    for (guint i = 0; i < files->len; i++) {
        const CordonGuestFile *file = files->pdata[i];
        g_autofree char *text = quote(file);

        g_string_append_printf(script, "text=%s\n", text);
        if (file->path[0] == '~')
            g_string_append_printf(script, "umask 077; put /root%s; put " CORDON_GUEST_HOME "%s\n",
                                   file->path + 1, file->path + 1);
        else
            g_string_append_printf(script, "umask 022; put %s\n", file->path);
    }
    g_string_append_printf(script, "[ -z \"$users\" ] || chown -h %d:%d $users\n", CORDON_GUEST_UID,
                           CORDON_GUEST_GID);
    return g_string_free(script, FALSE);
}

static gboolean run(const CordonSession *session, const char *script, GError **error)
{
    const CordonExec exec = { .argv = CORDON_STRV("/bin/sh", "-c", script),
                              .env = CORDON_STRV("PATH=" CORDON_GUEST_ROOT_PATH),
                              .cwd = "/",
                              .root = TRUE,
                              .timeout_ms = PATIENCE_MS };
    CordonExit exit;

    return cordon_session_exec(session, &exec, (int[]){ -1, -1, -1 }, &exit, error) &&
           (exit.status == 0 ||
            cordon_fail(error,
                        "a script ended with status %d; it needs sh, mkdir, chown and rm in the "
                        "image, and room on the guest's disk",
                        exit.status));
}

void cordon_package_settings_write(const CordonSession *session, const CordonPolicy *policy)
{
    g_autoptr(GPtrArray) files = cordon_guest_files_new();
    g_autoptr(GError) error = NULL;

    for (guint i = 0; i < policy->mirrors->len; i++)
        cordon_mirrors_write_files(policy->mirrors->pdata[i], session->policy, files);
    if (files->len == 0)
        return;

    g_autofree char *script = make_script(files);
    if (!run(session, script, &error))
        cordon_tell("cannot tell the guest's package tools of your mirrors: %s", error->message);
}

gboolean cordon_package_settings_remove(const CordonSession *session, GError **error)
{
    g_autofree char *script = g_strconcat(
        functions,
        "[ ! -e " WRITTEN " ] || while read -r path; do take_out \"$path\"; done <" WRITTEN, NULL);

    return run(session, script, error);
}
