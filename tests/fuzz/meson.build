# NAME.c with seeds in corpus/NAME, and the library it needs
fuzzers = [
  ['change-records', 'core'],
  ['flatten', 'unpack'],
  ['bridge', 'gateway'],
  ['policy', 'core'],
  ['references', 'core'],
  ['frames', 'core'],
  ['terminal', 'core'],
  ['tls', 'gateway'],
  ['http', 'gateway'],
]
foreach fuzzer : fuzzers
  executable('fuzz-' + fuzzer[0], fuzzer[0] + '.c', get_option('libfuzzer') ? [] : 'replay.c',
             link_args: get_option('libfuzzer') ? ['-fsanitize=fuzzer'] : [],
             dependencies: libs[fuzzer[1]])
endforeach
