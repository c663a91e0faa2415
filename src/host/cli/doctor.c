/* cordon doctor: what this host offers, and the fix for what it lacks. */
#include "base/confine.h"
#include "base/dirs.h"
#include "base/error.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/anonymous.h"
#include "cli/command.h"
#include "client/default-image.h"
#include "client/session-exec.h"
#include "client/session.h"
#include "client/start.h"
#include "image/library.h"
#include "os/os.h"
#include "print/print.h"
#include "review/merge.h"
#include "vm/host.h"
#include "vm/jail.h"
#include "vm/machine.h"

#include <errno.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define GOOD "ok"
#define POOR "warn"
#define BAD "FAIL"
#define FACT "info"

#define ROOMY_BYTES (3ULL << 30)
#define TIGHT_BYTES (200ULL << 20)

static void note(json_t *checks, const char *name, const char *status, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

static void note(json_t *checks, const char *name, const char *status, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    g_autofree char *detail = g_strdup_vprintf(format, values);
    va_end(values);

    g_autofree char *shown = cordon_text_escape(detail);
    json_array_append_new(checks,
                          json_pack("{ss ss ss}", "name", name, "status", status, "detail", shown));
}

static void check_accelerator(json_t *checks)
{
    g_autofree char *problem = cordon_accel_problem();

    if (problem == NULL)
        note(checks, "accelerator", GOOD, "%s", cordon_accel_name(cordon_host.accel));
    else
        note(checks, "accelerator", POOR, "emulation, about 20 times slower: %s", problem);
}

/* Seatbelt is always there, and the checks of the confined programs show whether it works. */
#ifdef __linux__
static void check_jail(json_t *checks)
{
    g_autoptr(GError) error = NULL;
    gboolean namespaces = cordon_jail_probe_bubblewrap(&error);
    int abi = cordon_os_landlock_abi();
    const char *lack = namespaces || abi > 0 ? POOR : BAD;

    if (cordon_os_has_seccomp())
        note(checks, "seccomp", GOOD, "available");
    else
        note(checks, "seccomp", BAD, "missing; use a kernel with CONFIG_SECCOMP_FILTER");
    if (abi > 0)
        note(checks, "landlock", GOOD, "ABI %d", abi);
    else
        note(checks, "landlock", lack, "missing; add landlock to lsm= on the kernel command line");
    if (namespaces)
        note(checks, "bubblewrap", GOOD, "namespaces work");
    else if (cordon_error_code(error) == CORDON_ERROR_NOT_FOUND)
        note(checks, "bubblewrap", lack, "%s", error->message);
    else
        note(checks, "bubblewrap", lack,
             "%s; allow it user namespaces (on Ubuntu 24.04, load the bwrap-userns-restrict "
             "profile of the apparmor-profiles package)",
             error->message);
}
#endif

static void check_program(json_t *checks, const char *name, const char *program,
                          const char *package)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = cordon_find_program(program, package, &error);

    note(checks, name, path != NULL ? GOOD : BAD, "%s", path != NULL ? path : error->message);
}

static void check_helpers(json_t *checks)
{
    static const char *const names[] = { "cordon-init",       "cordon-jail",    "cordon-preload.so",
                                         "cordon-supervisor", "cordon-gateway", "cordon-channel",
                                         "cordon-unpack",     "cordon-intake",  "cordon-probe" };

    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = cordon_helper_path(names[i]);

        if (access(path, R_OK) < 0 && (cordon_host.preloads || !g_str_has_suffix(path, ".so"))) {
            note(checks, "cordon", BAD, "%s is missing; install cordon again", path);
            return;
        }
    }
    note(checks, "cordon", GOOD, CORDON_VERSION);
}

static void note_confined(json_t *checks, const char *name, const GError *error)
{
    note(checks, name, error == NULL ? GOOD : BAD, "%s",
         error == NULL ? "confined: is refused a read and a connection" : error->message);
}

static void check_confined(json_t *checks, const char *name)
{
    g_autofree char *file = g_strconcat("cordon-", name, NULL);
    g_autofree char *program = cordon_helper_path(file);
    const CordonSpawn how = { .argv = CORDON_STRV(program, CORDON_CONFINE_CHECK),
                              .env = (const char *const[]){ NULL } };
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) output = cordon_run_checked(&how, 0, &error);

    note_confined(checks, name, output != NULL ? NULL : error);
}

/* It is given a real job, since it must also be able to run git. */
static void check_intake(json_t *checks)
{
    g_autoptr(GError) error = NULL;
    g_auto(CordonContent) base = { CORDON_MODE_FILE, g_bytes_new_static("a\nb\nc\n", 6) };
    g_auto(CordonContent) ours = { CORDON_MODE_FILE, g_bytes_new_static("A\nb\nc\n", 6) };
    g_auto(CordonContent) theirs = { CORDON_MODE_FILE, g_bytes_new_static("a\nb\nC\n", 6) };
    g_auto(CordonContent) merged = { 0 };
    CordonMerge outcome;

    if (cordon_review_merge(&base, &ours, &theirs, &outcome, &merged, &error) &&
        outcome != CORDON_MERGE_CLEAN)
        cordon_fail(&error, "its git could not merge three lines");
    note_confined(checks, "intake", error);
}

/* The cause may be a setting or a mirror's address, which a report does not quote. */
static void note_private(json_t *checks, const char *name, gboolean report, const GError *error)
{
    note(checks, name, BAD, "%s", report ? "'cordon doctor' says why" : error->message);
}

/* Returns: the user's settings, or the defaults if those are at fault. */
static CordonPolicy *check_settings(json_t *checks, gboolean report)
{
    g_autoptr(GError) error = NULL;
    CordonPolicy *policy = cordon_policy_load(NULL, NULL, NULL, &error);

    if (policy != NULL)
        return policy;
    note_private(checks, "settings", report, error);
    return cordon_policy_new();
}

static void check_image(json_t *checks, const CordonPolicy *policy, gboolean report)
{
    g_autoptr(GError) error = NULL;

    if (cordon_image_exists(CORDON_IMAGE_DEFAULT, cordon_policy_arch(policy)))
        note(checks, "image", GOOD, "built");
    else if (cordon_default_image_can_build(policy, &error))
        note(checks, "image", GOOD, "will be built on first use");
    else
        note_private(checks, "image", report, error);
}

static void check_space(json_t *checks, const char *name, CordonDir dir)
{
    g_autofree char *path = cordon_dir_path(dir, NULL);
    g_autofree char *existing = g_strdup(path);
    struct statvfs disk = { 0 };

    /* The folder may not have been made yet. */
    while (statvfs(existing, &disk) < 0 && errno == ENOENT && strlen(existing) > 1) {
        g_autofree char *child = existing;

        existing = g_path_get_dirname(child);
    }

    guint64 bytes = (guint64)disk.f_bavail * disk.f_frsize;
    g_autofree char *size = cordon_text_size(bytes);

    if (access(existing, W_OK) < 0)
        note(checks, name, BAD, "cannot write to %s; set CORDON_HOME to another folder", existing);
    else if (bytes >= ROOMY_BYTES)
        note(checks, name, GOOD, "%s free for %s", size, path);
    else
        note(checks, name, bytes < TIGHT_BYTES ? BAD : POOR,
             "only %s free for %s; run 'cordon prune', or set CORDON_HOME", size, path);
}

static gboolean try_guest(CordonArch arch, GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_policy_new();

    policy->arch = g_strdup(cordon_arch_name(arch));

    g_autoptr(CordonSession) session =
        cordon_session_start(&(CordonSessionSpec){ .policy = policy, .internal = TRUE }, error);
    CordonExit exit;

    return session != NULL &&
           cordon_session_exec(session, &(CordonExec){ .argv = CORDON_STRV("true") },
                               (int[]){ -1, -1, -1 }, &exit, error) &&
           (exit.status == 0 || cordon_fail(error, "`true` ended with status %d", exit.status));
}

/* Every part can be there and still not work with the others. */
static void check_guest(json_t *checks, CordonArch arch)
{
    g_autoptr(GError) error = NULL;

    if (!cordon_image_exists(CORDON_IMAGE_DEFAULT, arch))
        note(checks, "guest", POOR, "not tried, for want of an image; run 'cordon image fetch'");
    else if (try_guest(arch, &error))
        note(checks, "guest", GOOD, "started, and ran a command");
    else
        note(checks, "guest", BAD, "%s", error->message);
}

static void note_version(json_t *checks, const char *program)
{
    const CordonSpawn how = { .argv = CORDON_STRV(program, "--version"),
                              .env = (const char *const[]){ NULL },
                              .dir = "/" };
    g_autoptr(GBytes) output = cordon_run_checked(&how, 4096, NULL);
    const char *text = output != NULL ? g_bytes_get_data(output, NULL) : NULL;

    if (text != NULL)
        note(checks, "version", FACT, "%.*s", (int)strcspn(text, "\n"), text);
}

static void describe_host(json_t *checks)
{
    CordonAllowance allowance = cordon_os_allowance();
    g_autofree char *system = g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME);
    g_autofree char *host = cordon_host_describe();
    g_autofree char *memory = cordon_text_size(allowance.memory);

    note(checks, "system", FACT, "%s, %s", system != NULL ? system : "unknown",
         cordon_arch_name(CORDON_ARCH_HOST));
    note(checks, "host", FACT, "%s", host);
    note(checks, "size", FACT, "%u processor%s, %s of memory in pages of %ld KiB",
         (guint)allowance.cpus, cordon_text_plural(allowance.cpus), memory,
         sysconf(_SC_PAGESIZE) / 1024);
    note_version(checks, cordon_arch_qemu(CORDON_ARCH_HOST));
    note_version(checks, "git");
    note(checks, "version", FACT, "GLib %u.%u.%u", glib_major_version, glib_minor_version,
         glib_micro_version);
}

static void check_all(json_t *checks, gboolean report)
{
    g_autoptr(CordonPolicy) policy = check_settings(checks, report);
    CordonArch arch = cordon_policy_arch(policy);

    check_helpers(checks);
    check_accelerator(checks);
#ifdef __linux__
    check_jail(checks);
#endif
    check_program(checks, "qemu", cordon_arch_qemu(arch), cordon_arch_qemu_package(arch));
    check_program(checks, "mke2fs", "mke2fs", "e2fsprogs");
    check_program(checks, "git", "git", "git");
    for (const char *const *name = CORDON_STRV("jail", "channel", "gateway", "probe", "unpack");
         *name != NULL; name++)
        check_confined(checks, *name);
    check_intake(checks);
    check_image(checks, policy, report);
    check_space(checks, "data", CORDON_DIR_DATA);
    check_space(checks, "cache", CORDON_DIR_CACHE);
    check_space(checks, "state", CORDON_DIR_STATE);
    check_guest(checks, arch);
}

static void make_anonymous(json_t *check)
{
    g_autofree char *detail = cordon_anonymous_line(cordon_json_string(check, "detail"));

    json_object_set_new(check, "detail", json_string(detail));
}

static int run(const CordonArgs *args, GError **error G_GNUC_UNUSED)
{
    g_autoptr(json_t) checks = json_array();
    gboolean as_json = cordon_args_has(args, "json");
    gboolean report = cordon_args_has(args, "report");
    gboolean failed = FALSE;
    json_t *check;
    size_t i;

    if (report)
        describe_host(checks);
    check_all(checks, report);

    json_array_foreach (checks, i, check) {
        const char *status = cordon_json_string(check, "status");

        if (report && !g_str_equal(status, FACT))
            make_anonymous(check);
        failed |= g_str_equal(status, BAD);
        if (!as_json)
            printf("%-4s  %-11s  %s\n", status, cordon_json_string(check, "name"),
                   cordon_json_string(check, "detail"));
    }
    if (as_json)
        cordon_json_print(checks);
    return failed ? 1 : 0;
}

static const CordonOption options[] = {
    { "report", 0, NULL, "For a bug report: add versions, leave out your names and paths" },
    { "json", 0, NULL, "Print the checks as JSON" },
    { NULL },
};

const CordonCommand cordon_command_doctor = {
    .name = "doctor",
    .usage = "[--report] [--json]",
    .summary = "Check this host, and say how to fix what it lacks",
    .description = "Checks the accelerator, the layers of the jail around QEMU, the programs that\n"
                   "cordon needs, the default image and free disk space. Then starts a guest,\n"
                   "with no project and no network. Exits with 1 if cordon cannot work here.",
    .examples = "cordon doctor\ncordon doctor --report\ncordon doctor --json",
    .options = options,
    .run = run,
};
