trade_messages = custom_target(
  'trade_bars.pb',
  input: trade_bars_proto,
  output: ['trade_bars.pb.cc', 'trade_bars.pb.h', 'trade-bars.desc'],
  # Druid stalls on a descriptor set that lacks its imports.
  command: [
    protoc, '--proto_path', proto_folder, '--cpp_out=@OUTDIR@',
    '--include_imports', '--descriptor_set_out=@OUTPUT2@', proto_folder / 'trade_bars.proto',
  ],
  install: true,
  install_dir: [false, false, get_option('datadir') / 'weir'],
)
install_data('druid-spec.json', install_dir: get_option('datadir') / 'weir')

executable(
  'trade-bars',
  'main.cpp',
  'trade_bars.cpp',
  trade_messages[0],
  trade_messages[1],
  dependencies: [app_deps, weir_parts['registry'], protobuf],
  install: true,
  install_rpath: to_libraries,
)
