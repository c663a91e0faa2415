/*
 * Threads for the services that block. They are part of process 1, so nothing in the guest can
 * kill them, and the first is made at boot, so the work can be collected even when a fork bomb
 * has left room for no other.
 */
#include "tree.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    CordonService service;
    int fd;
} Job;

static void (*const services[])(Sender *, const CordonTreeRequest *) = {
    [CORDON_SERVICE_COLLECT] = serve_collect,
    [CORDON_SERVICE_PUT] = serve_put,
    [CORDON_SERVICE_GET] = serve_get,
    [CORDON_SERVICE_LAYER] = serve_layer,
};

static int jobs[2];
/* Threads less jobs; negative while jobs wait for a thread. */
static atomic_int spare;

static void run(const Job *job)
{
    cordon_autobuffer CordonBuffer packet = { 0 };
    Sender sender = { .fd = job->fd };
    CordonTreeRequest request = { 0 };

    if (cordon_packet_receive(job->fd, CORDON_REQUEST_MAX, &packet) &&
        cordon_tree_request_decode(&(CordonReader){ packet.data, packet.length, false }, &request))
        services[job->service](&sender, &request);
    free((void *)request.paths);
    free((void *)request.skip);
    cordon_buffer_clear(&sender.batch);
}

static void *work(void *data)
{
    Job job;

    while (cordon_wire_read(jobs[0], &job, sizeof job)) {
        run(&job);
        spare++;
        close(job.fd);
    }
    return data;
}

static bool add_thread(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, work, NULL) != 0)
        return false;
    spare++;
    return true;
}

void workers_start(void)
{
    if (pipe2(jobs, O_CLOEXEC) < 0 || !add_thread())
        die("cannot start a thread");
}

void workers_open(CordonService service, uint32_t stream)
{
    int pair[2] = { -1, -1 };

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0) {
        if (--spare < 0)
            add_thread();
        cordon_wire_write(jobs[1], &(Job){ service, pair[1] }, sizeof(Job));
    }
    cordon_mux_attach(mux, stream, pair[0], pair[0]);
}
