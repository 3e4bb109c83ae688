test_programs += executable(
  'ledger',
  'ledger.cpp',
  dependencies: weir_dep,
  override_options: ['optimization=1'],
  build_by_default: false,
)
