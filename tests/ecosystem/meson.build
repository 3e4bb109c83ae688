shop_messages = custom_target(
  'shop.pb',
  input: ['shop.proto', 'money.proto'],
  output: ['shop.pb.cc', 'shop.pb.h', 'money.pb.cc', 'money.pb.h'],
  command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--cpp_out=@OUTDIR@', '@INPUT@'],
)

every_message = custom_target(
  'every_type.pb',
  input: 'every_type.proto',
  output: ['every_type.pb.cc', 'every_type.pb.h'],
  command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--cpp_out=@OUTDIR@', '@INPUT@'],
)

foreach name, parts : {
  'avro-echo': [['avro_echo.cpp'], weir_parts['avro']],
  'columns': [['columns.cpp'], weir_dep],
  'every-type': [['every_type.cpp', every_message], [weir_parts['avro'], protobuf]],
  'invoices': [['invoices.cpp'], weir_parts['sql']],
  'registry-probe': [['registry_probe.cpp', shop_messages], [weir_parts['registry'], weir_parts['http'], protobuf]],
  'sales': [['sales.cpp'], weir_dep],
  'sql-probe': [['sql_probe.cpp'], weir_parts['sql']],
}
  test_programs += executable(
    name,
    parts[0],
    dependencies: parts[1],
    # protoc gives each file the same private names.
    override_options: ['optimization=0', 'unity=off'],
    build_by_default: false,
  )
endforeach

test_programs += executable(
  'framing-tests',
  'framing.cpp',
  link_whole: doctest_main,
  dependencies: [weir_parts['registry'], weir_internal_dep, doctest],
  override_options: ['optimization=0'],
  build_by_default: false,
)

test_programs += executable(
  'format-tests',
  ['avro_plans.cpp', 'avro_times.cpp', 'json_schemas.cpp', 'sql_texts.cpp'],
  link_whole: doctest_main,
  dependencies: [weir_parts['registry'], weir_parts['sql'], weir_internal_dep, doctest],
  override_options: ['optimization=0'],
  build_by_default: false,
)
