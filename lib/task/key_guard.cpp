#include "task/key_guard.hpp"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include "topology/reach.hpp"

namespace weir::detail {
namespace {

/// A key that the user's functions refuse is just not that one.
bool holds(const std::function<bool()>& test) try {
  return test();
} catch (const EnvironmentError&) {
  throw;
} catch (const std::exception&) {
  return false;
}

/// Whether the store writes `key` as these bytes.
bool is_stored_as(const RowPart& key, std::string_view bytes, const Blueprint& blueprint,
                  std::size_t store) {
  const Codec& codec = *blueprint.stores()[store].codecs.key;
  const TypedObject& typed = key.whole.type == codec.traits().type ? key.whole : key.inner;
  std::string scratch;
  return typed.type == codec.traits().type && holds([&] {
           return codec.encode(typed.object, scratch, {blueprint.serde_topic(store), true}) ==
                  bytes;
         });
}

}  // namespace

std::unique_ptr<KeyGuard> KeyGuard::make(TaskCore& core, std::size_t source,
                                         const std::string& topic,
                                         std::optional<Partitioner> known) {
  const TaskEnvironment& environment = core.environment;
  if (environment.census == nullptr) return nullptr;
  const std::set<std::size_t> stores = stores_relying_on(environment.blueprint, source);
  if (stores.empty()) return nullptr;
  const KeyCensus::Input input{environment.blueprint.group_of(source), topic, core.id.partition,
                               environment.count_as_input(environment.blueprint.topic(source)),
                               environment.blueprint.nodes()[source].is_hashed};
  if (input.partitions <= 1) return nullptr;
  auto guard = std::make_unique<KeyGuard>(core, source, input, stores);
  if (known) environment.census->recall(input, *known);
  guard->set_partitioner(known ? known : environment.census->partitioner_of(input));
  return guard;
}

KeyGuard::KeyGuard(TaskCore& core, std::size_t source, KeyCensus::Input input,
                   const std::set<std::size_t>& stores)
    : core_{core}, source_{core.environment.blueprint.nodes()[source]}, input_{std::move(input)} {
  for (const std::size_t store : stores) stores_[&core.stores.at(store)] = store;
}

void KeyGuard::set_partitioner(std::optional<Partitioner> partitioner) {
  partitioner_ = partitioner;
  checks_each_ = partitioner && partitioner->partitions > 1 && !input_.is_hashed;
}

void KeyGuard::watch(const InputRecord& record, const ErasedRecord& decoded,
                     const std::function<void()>& process) {
  own_bytes_ = record.key;
  own_key_ = source_.codecs.key->traits().row_part(decoded.key);
  forwarded_key_ = {};
  is_judged_ = false;
  const std::function<void(const TaskStore&, std::string_view)> listener =
      std::bind_front(&KeyGuard::on_key, this);
  core_.key_guard = this;
  core_.stores.environment().on_key = &listener;
  const absl::Cleanup stop = [this] {
    core_.key_guard = nullptr;
    core_.stores.environment().on_key = nullptr;
  };
  process();
}

void KeyGuard::on_key(const TaskStore& store, std::string_view key) {
  const auto guarded = stores_.find(&store);
  if (guarded == stores_.end()) return;
  const Blueprint& blueprint = core_.environment.blueprint;
  const auto& to_input_key = store.spec().options.partition_key;
  const bool is_mapped =
      own_bytes_ && to_input_key && holds([&] { return to_input_key(key) == own_bytes_; });
  if (is_mapped) return judge(store.spec(), *own_bytes_);
  if (own_bytes_ && (key == own_bytes_ || is_stored_as(own_key_, key, blueprint, guarded->second)))
    return judge(store.spec(), key);

  if (!is_stored_as(forwarded_key_, key, blueprint, guarded->second)) return;
  const auto other = core_.environment.census->see_new_key(guarded->second, key, input_.partition);
  if (!other) return;
  throw EnvironmentError{fmt::format(
      "equal keys do not meet in store '{}': a processor ahead of it changes the keys of '{}', and "
      "has given the same one to partitions {} and {}. Put a repartition between them, or "
      "mark_as_partitioned if each task is meant to have an entry of its own",
      store.spec().name, input_.topic, *other, input_.partition)};
}

void KeyGuard::judge(const StoreSpec& store, std::string_view stored_key) {
  if (is_judged_) return;
  const KeyCensus::Verdict verdict =
      core_.environment.census->see(input_, own_bytes_.value_or(""), stored_key);
  const auto& [partitioner, objection, is_final, misplaced] = verdict;
  if (partitioner) set_partitioner(partitioner);
  is_judged_ = objection.empty();
  if (is_judged_) return;

  // One in a hundred may be a stray, and up to ten at once.
  constexpr std::uint64_t records_a_stray = 100;
  forgiven_at_ = std::max(forgiven_at_, records_) + records_a_stray;
  const std::string cure = verdict.cure();
  if (is_final) {
    throw EnvironmentError{
        fmt::format("equal keys do not meet in store '{}': {}. {}", store.name, objection, cure)};
  }
  if (forgiven_at_ > records_ + (10 * records_a_stray)) {
    throw EnvironmentError{
        fmt::format("equal keys do not meet in store '{}': {}[{}] has many records where {}. {}",
                    store.name, input_.topic, input_.partition, objection, cure)};
  }
  throw Error{fmt::format("the record would miss its key's entries in store '{}': {}. {}",
                          store.name, objection, cure)};
}

}  // namespace weir::detail
