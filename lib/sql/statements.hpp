#pragma once

#include <optional>
#include <string>

#include "weir/sql.hpp"

// The same text serves SQLite and PostgreSQL, unless it says otherwise.

namespace weir::detail::sql {

/// In PostgreSQL's text form. Empty for NULL.
std::optional<std::string> text_of(const SqlValue& value);

/// For SQLite, which compares times as text: ISO 8601, always with milliseconds.
std::string sortable_text(Timestamp time);

/// Gives the milliseconds to the whole seconds that Weir 1 has written to an SQLite column.
std::string widen_times_statement(const SqlTable& table, const std::string& column);

/// Quoted.
std::string table_name(const SqlTable& table);
/// With a key, this replaces a row that has it. It takes every column.
std::string insert_statement(const SqlTable& table);
/// It takes the key's columns.
std::string delete_statement(const SqlTable& table);
/// For PostgreSQL. It takes every column, the key's columns, and whether to erase by those.
std::string insert_or_delete_statement(const SqlTable& table);
/// For PostgreSQL.
std::string copy_statement(const SqlTable& table);

inline constexpr const char* create_offsets =
    "CREATE TABLE IF NOT EXISTS weir_offsets (application TEXT, sink TEXT, lineage BIGINT, "
    "topic TEXT, task_partition BIGINT, next_offset BIGINT NOT NULL, "
    "PRIMARY KEY (application, sink, lineage, topic, task_partition))";

/// Takes the five parts of a position's key, and gives the position, which starts at 0.
inline constexpr const char* read_position =
    "INSERT INTO weir_offsets VALUES ($1, $2, $3, $4, $5, 0) "
    "ON CONFLICT (application, sink, lineage, topic, task_partition) "
    "DO UPDATE SET next_offset = weir_offsets.next_offset RETURNING next_offset";

/// Takes the key, the new position, and the position that was read. Gives no row if that has
/// changed.
inline constexpr const char* swap_position =
    "INSERT INTO weir_offsets VALUES ($1, $2, $3, $4, $5, $6) "
    "ON CONFLICT (application, sink, lineage, topic, task_partition) "
    "DO UPDATE SET next_offset = $6 WHERE weir_offsets.next_offset = $7 RETURNING next_offset";

// A mark stands for an appended row that was refused. Its name takes the place of the topic in the
// key, and its offset that of the position.

/// Takes the key and the offset.
inline constexpr const char* put_mark =
    "INSERT INTO weir_offsets VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING";

/// Takes the key, and gives a row if there was such a mark.
inline constexpr const char* take_mark =
    "DELETE FROM weir_offsets WHERE application = $1 AND sink = $2 AND lineage = $3 "
    "AND topic = $4 AND task_partition = $5 RETURNING next_offset";

/// Takes the key with the start of a name, and the least offset. Finds positions too.
inline constexpr const char* find_offset =
    "SELECT next_offset FROM weir_offsets WHERE application = $1 AND sink = $2 AND lineage = $3 "
    "AND substr(topic, 1, length($4)) = $4 AND task_partition = $5 AND next_offset >= $6 LIMIT 1";

/// Takes the key with the start of a name, and the least offset to keep.
inline constexpr const char* drop_marks =
    "DELETE FROM weir_offsets WHERE application = $1 AND sink = $2 AND lineage = $3 "
    "AND substr(topic, 1, length($4)) = $4 AND task_partition = $5 AND next_offset < $6";

}  // namespace weir::detail::sql
