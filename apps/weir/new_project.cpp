#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "commands.hpp"
#include "project_files.hpp"
#include "weir/errors.hpp"

namespace weir::detail::tool {

void new_project(const std::string& name) {
  // It goes unquoted into CMake, the shell and the names of topics.
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  if (name.empty() || !absl::ascii_isalpha(name[0]) || !std::ranges::all_of(name, is_plain))
    throw UsageError{"a project's name is a letter, followed by letters, digits, '-' and '_'"};

  const std::filesystem::path folder{name};
  if (!std::filesystem::create_directory(folder) && !std::filesystem::is_empty(folder))
    throw Error{fmt::format("the folder '{}' already holds files", name)};
  for (const auto& [file, text] : project_files) {
    std::ofstream out{folder / file};
    out << absl::StrReplaceAll(std::string{text}, {{"my-app", name}});
    if (!out.flush()) throw Error{fmt::format("cannot write '{}/{}'", name, file)};
  }
  fmt::print("Wrote the project. {}/README.md says how to build and run it.\n", name);
}

}  // namespace weir::detail::tool
