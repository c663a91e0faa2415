sources = files(
  'codec.c',
  'loop-linux.c',
  'protocol.c',
  'service.c',
)
wire_sources = sources
