/*
 * What is known of each registry's clients: where they keep their settings on the host, and how
 * they are told of a mirror in a guest. The project's own settings files are never read.
 */
#pragma once

#include "policy/mirror.h"

typedef struct {
    void (*find)(CordonMirrors *mirrors);
    /* Takes and returns an environment. Optional. */
    GStrv (*set_variables)(const CordonMirrors *mirrors, GStrv environment);
    /* Files rank below the project's own, and reach a guest that is already running. */
    void (*write_files)(const CordonMirrors *mirrors, GPtrArray *files);
} CordonClients;

extern const CordonClients cordon_clients_npm, cordon_clients_pip, cordon_clients_cargo,
    cordon_clients_go, cordon_clients_maven;
