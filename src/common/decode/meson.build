sources = files(
  'framer.c',
  'mux.c',
  'packet.c',
)
