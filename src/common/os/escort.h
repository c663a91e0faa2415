/*
 * Keeping sockets open while they are on their way to another process. The collector of macOS takes
 * one that nobody else has open for garbage, and it arrives with its input shut.
 */
#pragma once

/*
 * If any of @fds is a socket, returns 1 and sets @receipt, which is to be sent with them and then
 * closed. They are held until its last copy is: by whoever gets it, or because nobody will.
 */
int cordon_os_escort(const int *fds, unsigned n_fds, int *receipt);
