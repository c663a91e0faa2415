bare_helpers += {
  'name': 'cordon-init',
  'kind': 'static',
  'sources': wire_sources + files(
    'collect.c', 'disks.c', 'exec.c', 'get.c', 'kept.c', 'main.c', 'modules.c', 'network.c',
    'put.c', 'resolver.c', 'spawn.c', 'system.c', 'tree.c', 'trust.c', 'util.c', 'workers.c',
  ),
}
