/*
 * cordon-serve PORT MOST [SETTING[=VALUE]]...
 *
 * What `cordon serve` becomes. It is a program of its own so that no other command loads the HTTP
 * library. It may be ended at any moment: each sandbox has its supervisor, and the next server
 * finishes or undoes what this one was in the middle of.
 */
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "client/secrets.h"
#include "os/os.h"
#include "print/print.h"
#include "serve/home.h"
#include "serve/http.h"
#include "signals/signals.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    SWEEP_MS = 250,
    DESCRIPTORS = 10240, /* a connection takes nine at most */
    HEAPS = 4
};

static CordonTerms *read_terms(char **words, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) flags = g_array_new(TRUE, TRUE, sizeof(CordonFlag));

    for (; *words != NULL; words++) {
        const char *value = strchr(*words, '=');
        CordonFlag flag = { g_strndup(*words, strcspn(*words, "=")), value ? value + 1 : NULL };

        g_ptr_array_add(names, (char *)flag.name);
        g_array_append_val(flags, flag);
    }
    return cordon_terms_settle((const CordonFlag *)flags->data, error);
}

static void prepare_process(void)
{
    cordon_print_notices();
    cordon_secrets_protect_process();
    cordon_os_limit_heaps(HEAPS);
    signal(SIGPIPE, SIG_IGN);
    cordon_os_allow_descriptors(DESCRIPTORS);
}

/* The last port again if it is free, so that clients find the server where it was. */
static int listen_anywhere(guint16 last, guint16 *port, GError **error)
{
    *port = last;

    int listener = cordon_serve_http_listen(port, NULL);
    if (listener >= 0)
        return listener;
    *port = 0;
    return cordon_serve_http_listen(port, error);
}

/* The output then ends, for a shell that waits to evaluate it. */
static gboolean announce(guint16 port, const char *key, GError **error)
{
    cordon_autofd int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

    printf("export E2B_API_URL=http://127.0.0.1:%u\n"
           "export E2B_SANDBOX_URL=http://127.0.0.1:%u\n"
           "export E2B_API_KEY=%s\n",
           port, port, key);
    if (fflush(stdout) != 0 || dup2(null, STDOUT_FILENO) < 0)
        return cordon_fail_errno(error, "cannot write the output");
    cordon_say("serving the E2B API on 127.0.0.1:%u; `kill %d` ends this, and sandboxes go on",
               port, (int)getpid());
    return TRUE;
}

static gboolean asks_to_end(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

static gboolean serve(guint16 port, guint most, char **flags, GError **error)
{
    static CordonSandboxSite site;
    static CordonApi api;
    static CordonServeHome *home;
    int listener = -1, stop;

    if ((port != 0 && (listener = cordon_serve_http_listen(&port, error)) < 0) ||
        (site.terms = read_terms(flags, error)) == NULL ||
        (home = cordon_serve_home_claim(port, site.terms->fingerprint, error)) == NULL ||
        (listener < 0 && (listener = listen_anywhere(home->port, &port, error)) < 0) ||
        !cordon_serve_home_save(home, port, error))
        return FALSE;
    site.quota = cordon_quota_new(most);
    site.folder = home->sandboxes;
    api.key = home->key;
    if ((api.fleet = cordon_fleet_open(&site, error)) == NULL ||
        (stop = cordon_signals_catch(error)) < 0 ||
        !cordon_serve_http_start(listener, &api, error) || !announce(port, home->key, error))
        return FALSE;

    while (poll(&(struct pollfd){ stop, POLLIN }, 1, SWEEP_MS) <= 0 ||
           !asks_to_end(cordon_signals_next()))
        cordon_fleet_sweep(api.fleet);
    return TRUE;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    if (argc < 3) {
        cordon_say("this program is started by `cordon serve`");
        return CORDON_EXIT_FAILURE;
    }
    prepare_process();
    if (!serve((guint16)g_ascii_strtoull(argv[1], NULL, 10),
               (guint)g_ascii_strtoull(argv[2], NULL, 10), argv + 3, &error)) {
        g_autofree char *line = cordon_text_escape(error->message);

        cordon_say("%s", line);
    }
    /* Other threads are still at work, which exit()'s clean-up would pull things from under. */
    _exit(error != NULL ? CORDON_EXIT_FAILURE : 0);
}
