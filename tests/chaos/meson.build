c11_threads = static_library('c11-threads', 'c11_threads.cpp', build_by_default: false)
test_programs += executable(
  'ledger',
  'ledger.cpp',
  dependencies: weir_dep,
  override_options: ['optimization=1'],
  link_whole: get_option('b_sanitize') == 'thread' ? [c11_threads] : [],
  export_dynamic: true,
  build_by_default: false,
)
