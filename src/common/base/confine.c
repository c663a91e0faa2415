#include "base/confine.h"

#include "base/error.h"
#include "base/file.h"
#include "base/restrict.h"

#include <errno.h>
#include <netinet/in.h>
#include <unistd.h>

#define INEFFECTIVE \
    "the system accepted cordon's confinement, but does not refuse %s, so nothing was run; " \
    "please report this, with what `cordon doctor --report` prints"

static const int socket_types[] = { SOCK_STREAM, SOCK_DGRAM };

/*
 * What a process tries once it is confined. All is its own, and is there: so nothing is reached if
 * the confinement is hollow, and a failure is not just the lack of something to reach.
 */
typedef struct {
    GPtrArray *paths; /* its program and the folders above that, where they could be opened */
    int ports[G_N_ELEMENTS(socket_types)]; /* bound, so that the addresses are nobody else's */
    struct sockaddr_in addresses[G_N_ELEMENTS(socket_types)];
} Trial;

static gboolean can_read(const char *path)
{
    cordon_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd >= 0;
}

static gboolean can_connect(int type, const struct sockaddr_in *address)
{
    cordon_autofd int fd = socket(AF_INET, type, 0);

    return fd >= 0 && fcntl(fd, F_SETFL, O_NONBLOCK) == 0 &&
           connect(fd, (const struct sockaddr *)address, sizeof *address) == 0;
}

static gboolean was_refused(void)
{
    return errno == EPERM || errno == EACCES;
}

/* Where there is no loopback the port stays 0, which nothing can listen on. */
static int reserve_port(int type, struct sockaddr_in *address)
{
    int fd = socket(AF_INET, type, 0);
    socklen_t size = sizeof *address;

    *address =
        (struct sockaddr_in){ .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    if (fd >= 0 && bind(fd, (struct sockaddr *)address, size) == 0)
        getsockname(fd, (struct sockaddr *)address, &size);
    return fd;
}

static void trial_prepare(Trial *trial)
{
    g_autofree char *path = cordon_os_self_path();

    trial->paths = g_ptr_array_new_with_free_func(g_free);
    for (char *end = strchr(path, '\0'); end != NULL; end = strrchr(path, '/')) {
        *end = '\0';

        const char *step = *path != '\0' ? path : "/";
        if (can_read(step))
            g_ptr_array_add(trial->paths, g_strdup(step));
    }
    for (gsize i = 0; i < G_N_ELEMENTS(socket_types); i++)
        trial->ports[i] = reserve_port(socket_types[i], &trial->addresses[i]);
}

static void trial_clear(Trial *trial)
{
    g_ptr_array_unref(trial->paths);
    for (gsize i = 0; i < G_N_ELEMENTS(socket_types); i++)
        cordon_close(&trial->ports[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)

/* One refusal is enough: the program may lie in a folder that was granted, such as the project. */
static gboolean refuses_a_read(const Trial *trial)
{
    for (guint i = 0; i < trial->paths->len; i++) {
        if (!can_read(trial->paths->pdata[i]) && was_refused())
            return TRUE;
    }
    return FALSE;
}

static gboolean refuses_connections(const Trial *trial)
{
    for (gsize i = 0; i < G_N_ELEMENTS(socket_types); i++) {
        if (can_connect(socket_types[i], &trial->addresses[i]) || !was_refused())
            return FALSE;
    }
    return TRUE;
}

/* Seatbelt filters calls apart from the rest. No process has this number, so nothing can move. */
static gboolean refuses_a_change_of_group(void)
{
    return setpgid(G_MAXINT, 0) < 0 && was_refused();
}

char *cordon_confine_root_id(void)
{
    struct stat root = { 0 };

    stat("/", &root);
    return g_strdup_printf("%ju:%ju", (uintmax_t)root.st_dev, (uintmax_t)root.st_ino);
}

/* A mount namespace refuses by leaving out, so only the word of one who is outside tells. */
static gboolean has_left_root(const char *outer_root)
{
    g_autofree char *root = outer_root != NULL ? cordon_confine_root_id() : NULL;

    return g_strcmp0(root, outer_root) != 0;
}

gboolean cordon_confine(const CordonConfinement *confinement, GError **error)
{
    gboolean hidden = has_left_root(confinement->outer_root);
    g_auto(Trial) trial;

    trial_prepare(&trial);
    /* It could not signal them, and whoever starts it ends its whole group. */
    cordon_os_children_are_minded();
    if (!cordon_restrict(confinement, error))
        return FALSE;
    if (!hidden && !refuses_a_read(&trial))
        return cordon_fail(error, INEFFECTIVE, "a read");
    if (!refuses_connections(&trial))
        return cordon_fail(error, INEFFECTIVE, "a connection");
    if (!refuses_a_change_of_group())
        return cordon_fail(error, INEFFECTIVE, "a change of process group");
    return TRUE;
}

#ifdef __SANITIZE_ADDRESS__
/* Leak checking needs ptrace, and a confined program may have no environment to say so in. */
const char *__asan_default_options(void)
{
    return "detect_leaks=0:abort_on_error=1";
}
#endif
