#pragma once

#include <string>

#include "weir/sql.hpp"

// The same text serves SQLite and PostgreSQL.

namespace weir::detail::sql {

/// With a key, this replaces a row that has it. It takes every column.
std::string insert_statement(const SqlTable& table);
/// It takes the key's columns.
std::string delete_statement(const SqlTable& table);

inline constexpr const char* create_offsets =
    "CREATE TABLE IF NOT EXISTS weir_offsets (application TEXT, sink TEXT, lineage BIGINT, "
    "topic TEXT, task_partition BIGINT, next_offset BIGINT NOT NULL, "
    "PRIMARY KEY (application, sink, lineage, topic, task_partition))";

/// Takes the five parts of a position's key, and gives the position, which starts at 0.
inline constexpr const char* read_position =
    "INSERT INTO weir_offsets VALUES ($1, $2, $3, $4, $5, 0) "
    "ON CONFLICT (application, sink, lineage, topic, task_partition) "
    "DO UPDATE SET next_offset = weir_offsets.next_offset RETURNING next_offset";

/// Takes the new position, the key, and the position that was read. Gives no row if that has
/// changed.
inline constexpr const char* swap_position =
    "UPDATE weir_offsets SET next_offset = $1 WHERE application = $2 AND sink = $3 "
    "AND lineage = $4 AND topic = $5 AND task_partition = $6 AND next_offset = $7 RETURNING "
    "next_offset";

}  // namespace weir::detail::sql
