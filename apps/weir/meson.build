weir_tool = executable(
  'weir',
  'history.cpp',
  'lmdb_snapshot.cpp',
  'main.cpp',
  'reset.cpp',
  'session.cpp',
  'state.cpp',
  'status.cpp',
  dependencies: weir_internal_dep,
  install: true,
  install_rpath: to_libraries,
)
