#include "maintenance/scratch_copies.hpp"

#include "base/text.hpp"

namespace weir::detail::maintenance {
namespace {

void flush_copy(LocalState& state) {
  if (!state.flush()) throw Error{"a copy of a store was written while it was being read"};
}

}  // namespace

ScratchCopies::ScratchCopies(Deployment& deployment, std::set<std::size_t> stores)
    : blueprint_{deployment.blueprint},
      stores_{std::move(stores)},
      most_bytes_{
          std::clamp<std::size_t>(deployment.config.cache_bytes / 2, 1U << 20U, 64U << 20U)} {
  const Config& config = deployment.config;
  // Jobs may run side by side, and the next one clears up after one that was killed.
  for (int job = 0; !directory_; ++job) {
    folder_ = config.state_dir / config.application_id / "scratch" / std::to_string(job);
    try {
      directory_ = deployment.platform.lock_directory(folder_);
    } catch (const Error&) {
      if (constexpr int most_jobs = 16; job == most_jobs) throw;
    }
  }
  std::filesystem::create_directories(folder_);
  remove_files();
}

ScratchCopies::~ScratchCopies() {
  states_.clear();
  remove_files();
}

void ScratchCopies::remove_files() {
  for (const TaskId task : directory_->tasks()) directory_->remove(task);
}

TaskId ScratchCopies::task_of(std::size_t store, std::int32_t partition) const {
  TaskId task{0, partition};
  while (std::ranges::count(blueprint_.stores_of(task), store) == 0) ++task.subtopology;
  return task;
}

LocalState& ScratchCopies::state(TaskId task) {
  std::unique_ptr<LocalState>& state = states_[task];
  if (state) return *state;
  std::vector<std::size_t> stores = blueprint_.stores_of(task);
  std::erase_if(stores, [&](std::size_t store) { return !stores_.contains(store); });
  state = std::make_unique<LocalState>(blueprint_, stores, directory_->storage(task),
                                       folder_.string(), LocalState::InMemory::none);
  flush_copy(*state);
  return *state;
}

void ScratchCopies::add(std::size_t store, std::int32_t partition, Changes changes) {
  LocalState* fullest = &state(task_of(store, partition));
  fullest->add(store, std::move(changes));
  std::size_t bytes = 0;
  for (const auto& [task, each] : states_) {
    bytes += each->gathered_bytes();
    if (each->gathered_bytes() > fullest->gathered_bytes()) fullest = each.get();
  }
  if (bytes > most_bytes_ && !fullest->spill()) flush_copy(*fullest);
}

StoreBase ScratchCopies::base(std::size_t store, std::int32_t partition) {
  LocalState& copy = state(task_of(store, partition));
  flush_copy(copy);
  StoreBase base = copy.bases().at(store);
  if (const auto torn = ValueSplitter{base.large_values}.torn_key()) {
    throw Error{
        fmt::format("the changelog of store '{}' has lost a part of the large value of key {}",
                    blueprint_.stores()[store].name, in_quotes(*torn))};
  }
  return base;
}

void ScratchCopies::for_each(std::size_t store, std::int32_t partition, const Visit& visit) {
  const StoreBase copy = base(store, partition);
  const KeyLayout layout{blueprint_.stores()[store]};
  const auto reader = copy.storage->reader();
  const KeyRange all;
  std::string scratch;
  for (const auto cursor = reader->cursor(copy.table, all); cursor->next();)
    visit(layout.parse_local(cursor->key(), scratch), cursor->stored());
}

}  // namespace weir::detail::maintenance
