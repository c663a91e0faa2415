sources = files(
  'codec.c',
  'loop-linux.c',
  'mux.c',
  'protocol.c',
  'service.c',
  'stream.c',
)
wire_sources = sources
