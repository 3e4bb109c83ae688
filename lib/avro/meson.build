optional_parts += {'avro': {
  'description': 'Avro serdes',
  'sources': files('decoder.cpp', 'encoder.cpp', 'json_form.cpp', 'logical_types.cpp', 'plans.cpp', 'structure.cpp', 'types.cpp'),
  'dependencies': [],
}}
