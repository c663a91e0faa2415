/* What is done in an end state: to the machine, the record, the disk and the clients, in turn. */
#pragma once

#include "supervisor/supervisor.h"

void cordon_supervisor_finish(CordonSupervisor *supervisor);
