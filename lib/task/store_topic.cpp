#include "weir/detail/store_topic.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "task/processor_site.hpp"
#include "topology/reach.hpp"

namespace weir::detail {

std::string changelog_of_store(const Context& context, std::string_view store) {
  return fmt::format("{}-{}-changelog", context.application_id(), store);
}

std::string repartition_of(const Context& context, std::string_view name) {
  return fmt::format("{}-{}-repartition", context.application_id(), name);
}

std::string changelog_of(const Context& context, std::string_view part) {
  return changelog_of_store(context, std::string{context.name()}.append(part));
}

bool is_unseen_count(const Context& context) {
  const ProcessorSite& site = Access::site(context);
  return repeats_at(site.core.environment.blueprint, site.node) == Repeats::are_counted;
}

std::int64_t& saved_sequence(Context& context) {
  const std::string name = std::string{context.name()} + ":sequence";
  std::int64_t& sequence = context.saved(name, 0);
  context.merge_saved(name, std::ranges::max);
  return sequence;
}

}  // namespace weir::detail
