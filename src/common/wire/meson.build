sources = files(
  'codec.c',
  'loop.c',
  'poller-linux.c',
  'poller-posix.c',
  'protocol.c',
  'service.c',
)
wire_sources = sources
