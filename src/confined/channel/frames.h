/* The host's end of the channel: it turns the guest's frames into reports, and pumps its streams.
 */
#pragma once

#include "messages/channel.h"
#include "wire/loop.h"

typedef struct CordonFrames CordonFrames;

/* Neither may free the frames. After a FAILURE, or @closed, nothing more is heard. */
typedef struct {
    void (*report)(void *data, const CordonChannelReport *report);
    void (*closed)(void *data);
} CordonFramesEvents;

/* Takes @fd. The process must ignore SIGPIPE. */
CordonFrames *cordon_frames_new(CordonLoop *loop, int fd, CordonPhase phase,
                                const CordonFramesEvents *events, void *data);
void cordon_frames_free(CordonFrames *frames);

/* To RUNNING, with a frame of @type, which is SETUP or RESUME. */
void cordon_frames_run(CordonFrames *frames, uint8_t type, const CordonBuffer *body);
void cordon_frames_quiesce(CordonFrames *frames);

/* Takes @fds, a socket for each of the service's streams. */
void cordon_frames_open(CordonFrames *frames, CordonService service, uint32_t argument,
                        const int *fds);
/* Answers a CONNECT, once. Takes @fd; -1 refuses. */
void cordon_frames_attach(CordonFrames *frames, uint32_t stream, int fd);
