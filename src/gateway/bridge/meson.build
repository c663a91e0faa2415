core_sources += files('body.c', 'bridge.c', 'copy.c', 'find.c', 'meter.c', 'schema.c')
gateway_sources += files('provider.c')
