/*
 * Boot, and what the host asks for afterwards.
 *
 * Everything that is the same for every workspace happens before READY, where the host saves
 * the template. What follows SETUP is paid for by every run, so it is kept to the least.
 */
#include "init.h"

#include "wire/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

static bool on_setup(CordonReader *body)
{
    CordonWakeup wakeup;
    CordonSetup setup;

    cordon_wakeup_decode(body, &wakeup);
    bool valid = cordon_setup_decode(body, &setup);
    if (valid) {
        system_wake(&wakeup, setup.hostname);
        if (setup.rehearsal)
            disks_rehearse();
        disks_mount_packs(&setup);
        locale_install(&setup);
        trust_install(setup.ca, setup.java_trust);
        for (size_t i = 0; i < setup.n_ports; i++)
            network_forward(setup.ports[i]);
    }
    free((void *)setup.read_only);
    free((void *)setup.locale);
    free((void *)setup.ports);
    return valid;
}

static bool on_open(uint32_t stream, CordonReader *body)
{
    uint32_t service = cordon_take_u32(body);
    uint32_t argument = cordon_take_u32(body);

    if (!cordon_reader_done(body) || service < CORDON_SERVICE_EXEC || service > CORDON_SERVICE_DIAL)
        return false;
    for (unsigned i = 0; i < cordon_service_streams(service); i++) {
        if (!cordon_mux_accept(mux, stream + 2 * i))
            return false;
    }
    if (service == CORDON_SERVICE_EXEC)
        exec_open(stream);
    else if (service == CORDON_SERVICE_DIAL)
        network_dial(stream, (uint16_t)argument);
    else
        workers_open(service, stream);
    return true;
}

static bool on_quiesce(void)
{
    /* The disk has to stand by itself in case the memory can never be resumed. */
    sync();
    cordon_mux_send(mux, CORDON_MSG_QUIESCED, 0, NULL);
    cordon_mux_pause(mux);
    return true;
}

static bool on_resume(CordonReader *body)
{
    CordonWakeup wakeup;

    cordon_wakeup_decode(body, &wakeup);
    bool keep_streams = cordon_take_u32(body) != 0;
    const char *hostname = cordon_take_string(body, CORDON_HOST_NAME_MAX);
    if (!cordon_reader_done(body))
        return false;

    system_wake(&wakeup, hostname);
    if (!keep_streams) {
        exec_disown_all();
        cordon_mux_reset(mux);
    }
    cordon_mux_unpause(mux, 0, NULL);
    return true;
}

static bool on_frame(void *data, uint8_t type, uint32_t stream, CordonReader *body)
{
    (void)data;
    switch (type) {
    case CORDON_MSG_SETUP:
        return on_setup(body);
    case CORDON_MSG_OPEN:
        return on_open(stream, body);
    case CORDON_MSG_QUIESCE:
        return on_quiesce();
    case CORDON_MSG_RESUME:
        return on_resume(body);
    default:
        return type >= CORDON_MSG_DATA && type <= CORDON_MSG_STOP;
    }
}

static void on_broken(void *data, const char *why)
{
    (void)data;
    errno = EPROTO;
    die("%s", why);
}

/* Whatever the kernel left out of 0, 1 and 2, so that no other descriptor lands there. */
static void fill_standard_descriptors(void)
{
    int fd;

    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close_fd(&fd);
}

static void boot(void)
{
    umask(022);
    signal(SIGPIPE, SIG_IGN);
    must_mount("devtmpfs", "/dev", "devtmpfs", MS_NOSUID, NULL);
    must_mount("sysfs", "/sys", "sysfs", 0, NULL);
    fill_standard_descriptors();
    modules_load_boot();
    channel_open();
    disks_switch_root();
    system_prepare();
    locale_prepare();
    installs_prepare();
    trust_prepare();
    git_prepare();
    network_start();
    resolver_start();
    exec_start();
    workers_start();
    disks_keep_reserve();
    sync();
}

int main(int argc, char **argv)
{
    static const CordonMuxEvents events = { on_frame, on_broken };

    if (argc > 0 && strcmp(last_name(argv[0]), "modprobe") == 0)
        return modprobe_main(argv + 1);
    if (argc > 0 && strcmp(argv[0], CORDON_SANDBOX_HELPER) == 0)
        return sandbox_main();
    if (getpid() != 1 || !exists("/modules")) {
        fputs("cordon-init runs only as the first process of cordon's virtual machines\n", stderr);
        return 2;
    }

    boot();
    channel_announce(&events);
    for (;;)
        cordon_loop_iterate(loop, -1);
}
