/*
 * Of two rules that match, the later one counts. Descriptors that are open already are not looked
 * at. What no rule here allows includes the network, and every service of the system's.
 */
#include "base/seatbelt.h"

#include "base/error.h"

#include <string.h>

/* clang-format off */

/*
 * "default" does not cover the denials that follow it.
 *
 * Of fcntl()'s commands, 6 (F_SETOWN) has the kernel signal any process, and 42 (F_PREALLOCATE)
 * escapes the limit on a file's size. 80 (F_MAKECOMPRESSED) and 110 (F_TRANSFEREXTENTS) change a
 * file that is only open for reading, such as an image or one of the project's.
 *
 * A process that left its group could outlive its job, and posix_spawn() can do that too.
 *
 * kern.procargs2, which is no part of the list, would show the environment of other processes.
 */
static const char every_role[] =
    "(version 1)\n"
    "(deny default)\n"
    "(deny process-info* nvram* file-link file-ioctl)\n"
    "(deny mach-lookup (xpc-service-name-prefix \"\"))\n"
    "(deny system-fcntl (fcntl-command 6 42 80 110))\n"
    "(deny syscall-unix (syscall-number SYS_setsid SYS_setpgid SYS_posix_spawn))\n"
    "(allow process-info* (target self))\n"
    "(allow signal (target self))\n"
    "(allow file-read-metadata)\n"
    "(allow sysctl-read (sysctl-name-prefix \"hw.\") (sysctl-name-prefix \"machdep.cpu.\")\n"
    "  (sysctl-name \"kern.argmax\" \"kern.hostname\" \"kern.maxfilesperproc\"\n"
    "    \"kern.osproductversion\" \"kern.osrelease\" \"kern.ostype\" \"kern.osvariant_status\"\n"
    "    \"kern.osversion\" \"kern.secure_kernel\" \"kern.usrstack64\" \"kern.version\"))\n";

/*
 * What the loader and the system's libraries read. Not /System itself, beneath which the whole
 * disk appears again. A name in /dev/fd only duplicates a descriptor.
 */
static const char running_programs[] =
    "(allow file-read* file-map-executable (subpath \"/usr/lib\") (subpath \"/System/Library\")\n"
    "  (subpath \"/System/Cryptexes\") (subpath \"/System/Volumes/Preboot/Cryptexes\"))\n"
    "(allow file-read-data (literal \"/\") (subpath \"/usr/share\") (subpath \"/dev/fd\")\n"
    "  (subpath \"/private/var/db/dyld\") (subpath \"/private/var/db/timezone\"))\n";

static const char *const own_rules[] = {
    [CORDON_CONFINE_WORKER] = "",
    [CORDON_CONFINE_FILES] = "(allow process-fork)\n",
    /*
     * The hypervisor is reached by a trap, and needs no service. Emulation writes code. QEMU sets
     * the flags of each disk that it is handed, which the kernel does by FIOASYNC and FIONBIO.
     */
    [CORDON_CONFINE_VMM] =
        "(allow sysctl-read (sysctl-name-prefix \"kern.hv\"))\n"
        "(allow dynamic-code-generation)\n"
        "(allow file-ioctl (ioctl-command 2147772029) (ioctl-command 2147772030))\n",
    /* 481 is sendmsg_x(), which is private, and so may have no name here. */
    [CORDON_CONFINE_PUMP] =
        "(deny syscall-unix (syscall-number SYS_sendmsg SYS_sendmsg_nocancel 481 SYS_setsockopt))\n",
};

/* clang-format on */

#define READ "allow file-read*"
#define RUN READ " file-map-executable process-exec"
#define DEVICE READ " file-write-data file-ioctl"
/* Not flags or access lists, with which a job could keep cordon from removing its files. */
#define WRITE \
    READ " file-write-create file-write-data file-write-unlink file-write-mode file-write-times" \
         " file-link"
/* A folder's rights cover its own name, and a link in its place would lead cordon elsewhere. */
#define PIN "deny file-write-create file-write-unlink"

typedef struct {
    GString *profile;
    GStrvBuilder *parameters;
    guint count;
    CordonResolveFunc resolve;
} Writer;

void cordon_seatbelt_clear(CordonSeatbelt *seatbelt)
{
    g_clear_pointer(&seatbelt->profile, g_free);
    g_clear_pointer(&seatbelt->parameters, g_strfreev);
}

static gboolean add_rules(Writer *writer, const char *verdict, const char *filter,
                          const char *const *paths, GError **error)
{
    for (; paths != NULL && *paths != NULL; paths++) {
        g_autofree char *real = writer->resolve(*paths, NULL);

        if (real == NULL && errno == ENOENT)
            continue;
        if (real == NULL)
            return cordon_fail_errno(error, "cannot open %s", *paths);

        g_autofree char *name = g_strdup_printf("PATH_%u", writer->count++);
        g_string_append_printf(writer->profile, "(%s (%s (param \"%s\")))\n", verdict, filter,
                               name);
        g_strv_builder_add_many(writer->parameters, name, real, NULL);
    }
    return TRUE;
}

static gboolean add_folder(Writer *writer, const char *folder, GError **error)
{
    const char *const paths[] = { folder, NULL };

    return add_rules(writer, WRITE, "subpath", paths, error) &&
           add_rules(writer, PIN, "literal", paths, error);
}

gboolean cordon_seatbelt_write(CordonSeatbelt *seatbelt, const CordonConfinement *confinement,
                               CordonResolveFunc resolve, GError **error)
{
    CordonConfineRole role = confinement->role;
    gboolean runs = role == CORDON_CONFINE_FILES || role == CORDON_CONFINE_VMM;
    g_autoptr(GString) profile = g_string_new(every_role);
    g_autoptr(GStrvBuilder) parameters = g_strv_builder_new();
    Writer writer = { profile, parameters, 0, resolve };

    g_string_append(profile, runs ? running_programs : "");
    g_string_append(profile, own_rules[role]);
    if (!add_rules(&writer, runs ? RUN : READ, "subpath", confinement->read, error) ||
        !add_rules(&writer, DEVICE, "literal", confinement->devices, error) ||
        !add_folder(&writer, confinement->write, error) ||
        !add_folder(&writer, confinement->temporary, error))
        return FALSE;
    seatbelt->profile = g_string_free(g_steal_pointer(&profile), FALSE);
    seatbelt->parameters = g_strv_builder_end(parameters);
    return TRUE;
}

/* Homebrew's libraries lie all over its cellar, which holds only what it has installed. */
void cordon_seatbelt_add_installation(GStrvBuilder *paths, const char *program, const char *name)
{
    static const char cellar[] = "/Cellar";
    const char *found = strstr(program, "/Cellar/");
    g_autofree char *prefix = found != NULL ? g_strndup(program, found - program + strlen(cellar))
                                            : g_canonicalize_filename("../..", program);
    g_autofree char *lib = g_build_filename(prefix, "lib", NULL);
    g_autofree char *libexec = g_build_filename(prefix, "libexec", name, NULL);
    g_autofree char *share = g_build_filename(prefix, "share", name, NULL);

    if (found != NULL)
        g_strv_builder_add(paths, prefix);
    else
        g_strv_builder_add_many(paths, program, lib, libexec, share, NULL);
}
