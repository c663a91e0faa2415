# test-NAME.c, and the library it needs
units = [
  ['changes', 'core'],
  ['erofs', 'core'],
  ['project', 'core'],
  ['meter', 'core'],
  ['policy', 'core'],
  ['mux', 'core'],
  ['gateway', 'gateway'],
  ['confine', 'core'],
  ['terminal', 'core'],
  ['text', 'core'],
]
foreach unit : units
  executable('test-' + unit[0], 'test-@0@.c'.format(unit[0]), dependencies: libs[unit[1]])
endforeach
