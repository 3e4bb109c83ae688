#include "weir/queries.hpp"

#include "queries/gathering.hpp"
#include "runtime/application.hpp"

namespace weir::detail {
namespace {

/// The commonest query needs no messages, even within the process: one key of a plain store, in a
/// task that runs here. Empty for any other, and wherever the answer is in doubt.
std::optional<RawPage> get_at_home(Services& services, const Query& query) {
  const StoreSpec& spec = services.blueprint.stores().at(query.store);
  const QueryOptions& options = query.options;
  if (query.kind != Query::Kind::get || query.keys.size() != 1 || !spec.options.queryable ||
      spec.kind != StoreKind::key_value || spec.options.time_to_live || options.page ||
      options.partition || options.limit - 1 >= most_rows_a_page)
    return std::nullopt;
  const std::string& key = query.keys.front();
  const StoreSite store{services.blueprint, query.store};
  const KeyHomes homes{services, store};
  RawPage page;
  const auto take = [&](const SharedCopy::Role&, const StoreBase& base, StorageReader& reader) {
    if (const auto found = reader.get(base.table, key))
      page.rows.push_back({{key, {}}, std::string{found->value}, found->time});
  };
  const bool is_read = read_copy(services, homes.routes.get(), store,
                                 homes.partitioner.partition_of(key), false, take);
  if (!is_read || (page.rows.empty() && !homes.is_certain)) return std::nullopt;
  return page;
}

}  // namespace

void check_runs(const Application& application, const Graph* graph) {
  ApplicationCore::of(application).services.blueprint.check_made_from(graph);
}

RawPage ask(const Application& application, const Query& query) {
  Services& services = ApplicationCore::of(application).services;
  if (auto page = get_at_home(services, query)) return *std::move(page);
  const auto promise = std::make_shared<std::promise<RawPage>>();
  gather(services, {services, query}, std::nullopt,
         [promise](RawPage page, const std::exception_ptr& error) {
           error ? promise->set_exception(error) : promise->set_value(std::move(page));
         });
  return promise->get_future().get();
}

void ask(const Application& application, const Query& query, OnRawPage done) {
  Services& services = ApplicationCore::of(application).services;
  std::optional<RawPage> page;
  std::optional<Question> question;
  try {
    page = get_at_home(services, query);
    if (!page) question.emplace(services, query);
  } catch (...) {
    return done({}, std::current_exception());
  }
  if (page) return done(*std::move(page), nullptr);
  if (question) gather(services, *std::move(question), query.store, std::move(done));
}

std::string encode_store_key(const Application& application, std::size_t store, const void* key) {
  const Blueprint& blueprint = ApplicationCore::of(application).services.blueprint;
  std::string scratch;
  const Codec& codec = *blueprint.stores().at(store).codecs.key;
  return std::string{codec.encode(key, scratch, {blueprint.serde_topic(store), true}).value_or("")};
}

void decode_store_row(const Application& application, std::size_t store, const RawPage::Row& row,
                      void* key, void* value) {
  const Blueprint& blueprint = ApplicationCore::of(application).services.blueprint;
  const StoreSpec& spec = blueprint.stores().at(store);
  (spec.subkey ? spec.subkey : spec.codecs.key)
      ->decode(row.key.key, key, {blueprint.serde_topic(store), true});
  spec.codecs.value->decode(row.value, value, {blueprint.serde_topic(store), false});
}

}  // namespace weir::detail
