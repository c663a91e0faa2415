core_sources += files('server.c', 'tools.c')
