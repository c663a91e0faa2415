"""What a stand-in's script is made of: see standin.py. This runs in the helper's place."""

import json
import os
import select
import socket
import struct
import sys

__all__ = ["become_real", "order", "receive", "relay", "send"]

BUILD = ""  # the script sets it
LINE = 3  # the descriptor on which a helper talks to cordon


# Where packets travel on a stream (src/common/os/packet-posix.c), each follows its length.
LENGTH = struct.Struct("I")
ESCORTED = 1 << 31


def become_real():
    real = os.path.join(BUILD, os.path.basename(sys.argv[0]))
    os.execv(real, [real, *sys.argv[1:]])


def order():
    """The JSON on standard input, which is left there for the real helper."""
    return json.loads(os.pread(0, os.fstat(0).st_size, 0))


def send(message, fds=(), line=LINE):
    """Sends one packet: an object as JSON, or bytes as they are."""
    packet = message if isinstance(message, bytes) else json.dumps(message).encode()
    with socket.socket(fileno=os.dup(line)) as end:
        length = LENGTH.pack(len(packet)) if end.type == socket.SOCK_STREAM else b""
        socket.send_fds(end, [length + packet], fds)


def read_packet(end):
    if end.type != socket.SOCK_STREAM:
        return socket.recv_fds(end, 1 << 17, 64)[:2]
    head, fds, _, _ = socket.recv_fds(end, LENGTH.size, 64)
    (length,) = LENGTH.unpack(head or bytes(LENGTH.size))
    if length & ESCORTED:
        os.close(fds.pop(0))
    return end.recv(length & ~ESCORTED, socket.MSG_WAITALL), fds


def receive(line=LINE):
    """Returns a message and its descriptors. The message is None once the peer has gone."""
    with socket.socket(fileno=os.dup(line)) as end:
        try:
            packet, fds = read_packet(end)
        except ConnectionResetError:
            return None, []
    return json.loads(packet) if packet else None, fds


def relay(edit, line=LINE):
    """Runs the real helper, and sends cordon edit(message) for each of its messages.

    If that is None, nothing is sent. Ends the script when either side closes the line.
    """
    with socket.socket(fileno=os.dup(line)) as end:
        ours, theirs = socket.socketpair(socket.AF_UNIX, end.type)
    if os.fork() == 0:
        os.dup2(theirs.fileno(), line)
        become_real()
    theirs.close()
    helper = ours.fileno()
    while True:
        source = select.select([helper, line], [], [])[0][0]
        message, fds = receive(source)
        if message is None:
            sys.exit()
        if source == line:
            send(message, fds, helper)
        elif (edited := edit(message)) is not None:
            send(edited, fds, line)
        for fd in fds:
            os.close(fd)
