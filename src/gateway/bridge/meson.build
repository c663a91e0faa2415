core_sources += files('body.c', 'bridge.c', 'copy.c', 'find.c', 'meter.c', 'schema.c')
gateway_sources += files('client.c', 'provider.c', 'survey.c')
helpers += { 'name': 'cordon-probe', 'sources': files('probe.c'), 'deps': 'gateway' }
