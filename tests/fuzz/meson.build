# NAME.c with seeds in corpus/NAME
fuzzers = [
  'change-records',
  'debian',
  'devcontainer',
  'flatten',
  'layers',
  'parcels',
  'from-intake',
  'from-streams',
  'from-probe',
  'from-unpack',
  'bridge',
  'from-gateway',
  'loan-question',
  'policy',
  'agent-settings',
  'batch-tasks',
  'record',
  'references',
  'frames',
  'qmp',
  'from-channel',
  'terminal',
  'tls',
  'http',
  'http2',
  'serve',
]
foreach fuzzer : fuzzers
  executable('fuzz-' + fuzzer, fuzzer + '.c', get_option('libfuzzer') ? [] : 'replay.c',
             link_args: get_option('libfuzzer') ? ['-fsanitize=fuzzer'] : [],
             dependencies: everything)
endforeach
