#pragma once

#include "weir/csv.hpp"

namespace weir {

namespace detail::csv {

/// The type of the Structure, whose parts are the columns.
inline constexpr std::string_view structure_type = "CSV";

/// Throws UsageError if a member would not fit one cell.
Structure columns_of(const Structure& object);
// A row is converted as the JSON object that its columns would make. These throw SerdeError.
std::string row_as_json(std::string_view row, const Structure& columns, char separator);
void write_row(std::string_view json, const Structure& columns, char separator, std::string& out);

template <class T>
struct CsvSerde {
  using Value = T;

  void encode(const T& value, std::string& out) const { write(value, options.separator, out); }
  void decode(std::string_view bytes, T& value) const { read(bytes, options.separator, value); }
  [[nodiscard]] std::string print(const T& value) const {
    std::string text;
    write(value, ',', text);
    return text;
  }
  [[nodiscard]] T parse(std::string_view text) const {
    T value{};
    read(text, ',', value);
    return value;
  }
  /// Cells are known by their places alone, so no column may come, go or move.
  [[nodiscard]] Structure structure() const {
    Structure all{structure_type};
    std::string order{options.separator};
    for (const Structure& column : columns.parts) (order += column.name) += options.separator;
    all.add("order", Structure{order});
    all.add("columns", columns);
    return all;
  }

  void write(const T& value, char separator, std::string& out) const {
    std::string object;
    json::write(value, object, {options.utc_offset});
    write_row(object, columns, separator, out);
  }
  void read(std::string_view row, char separator, T& value) const {
    json::read(json::Document{row_as_json(row, columns, separator)}.root(), value,
               {options.utc_offset});
  }

  CsvOptions options;
  Structure columns = columns_of(json::structure<T>({}, {}));
};

}  // namespace detail::csv

namespace serde {

template <detail::HasFields T>
auto csv(CsvOptions options) {
  return detail::csv::CsvSerde<T>{options};
}

}  // namespace serde
}  // namespace weir
