#pragma once

// All of the core. JSON, Protobuf and the test driver have headers of their own.

#include "weir/application.hpp"
#include "weir/collections.hpp"
#include "weir/processor.hpp"
#include "weir/queries.hpp"
#include "weir/run_main.hpp"
#include "weir/serde.hpp"
#include "weir/stores.hpp"
#include "weir/topology.hpp"
