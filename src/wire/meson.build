# Both ends of the channel use these; host.c is the host's alone.
wire_sources = files('codec.c', 'loop-linux.c', 'mux.c', 'protocol.c', 'service.c', 'stream.c')
core_sources += wire_sources + files('host.c')
