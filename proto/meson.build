protoc = find_program('protoc')

format_sources = []
format_headers = []
foreach name : ['checkpoint', 'coordination', 'coordination_1', 'local_state', 'manifest', 'queries', 'snapshot']
  generated = custom_target(
    name + '.pb',
    input: name + '.proto',
    output: [name + '.pb.cc', name + '.pb.h'],
    command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--cpp_out=@OUTDIR@', '@INPUT@'],
  )
  format_sources += generated
  format_headers += generated[1]
endforeach

format_includes = include_directories('.', is_system: true)

proto_folder = meson.current_source_dir()
trade_bars_proto = files('trade_bars.proto')
