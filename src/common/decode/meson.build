sources = files(
  'framer.c',
  'mux.c',
)
