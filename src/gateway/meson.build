core_sources += files('protocol.c')
gateway_sources += files(
  'connection.c', 'credentials.c', 'exchange.c', 'forward.c', 'gateway.c', 'http.c', 'link.c',
  'relay.c', 'sieve.c', 'tls.c', 'upstream.c',
)
helpers += { 'name': 'cordon-gateway', 'sources': files('main.c'), 'deps': 'gateway' }
