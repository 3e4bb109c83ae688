optional_parts += {'registry': {
  'description': 'Schema Registry serdes',
  'sources': files('client.cpp', 'framer.cpp', 'transport.cpp'),
  'dependencies': dependency('libcurl', required: get_option('registry'), disabler: true),
  'needs': ['avro'],
}}
