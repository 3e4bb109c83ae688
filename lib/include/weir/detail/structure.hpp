#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::detail {

/// What is known of a serde's bytes, by which a build tells whether it can read another's. The
/// manifest stores these words, so they must never change.
struct Structure {
  /// Of a serde that says nothing of itself. Only its bytes can show whether it fits.
  static constexpr std::string_view unknown = "unknown";
  /// Of `serde::upgraded`. Its parts are named by their versions.
  static constexpr std::string_view versions = "versions";

  // These are out of line, or each serde would inline them.
  explicit Structure(std::string_view its_type = unknown);
  /// With one part that has no name.
  Structure(std::string_view its_type, const Structure& inner);
  Structure(const Structure& other);
  Structure& operator=(const Structure& other);
  ~Structure();

  void add(std::string_view part_name, const Structure& part, bool is_needed = true);
  /// Itself if it has versions, and else as version 1.
  [[nodiscard]] Structure with_versions() const;

  std::string type;
  /// Among the parts of the structure around it.
  std::string name;
  /// Whether bytes that lack this part cannot be read.
  bool is_required = true;
  std::vector<Structure> parts;
};

}  // namespace weir::detail
