#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <deque>
#include <filesystem>
#include <optional>
#include <random>
#include <string>

#include "base/clock.hpp"
#include "state/store_set.hpp"
#include "weir/topology.hpp"

namespace weir::detail::test {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = std::filesystem::temp_directory_path() / "weir-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

template <class Handle>
struct Holder final : Processor<Unit, Unit> {
  explicit Holder(const Handle& /*store*/) {}
  void process(const Record& /*record*/) override {}
};

/// A topology whose only store is the one that `declare` adds.
template <class Declare>
Blueprint with_store(Declare declare) {
  Topology topology;
  [&]<class Handle>(const Store<Handle>& store) {
    topology.processor<Holder<Handle>>("holder", topology.source("in", serde::unit, serde::unit),
                                       store);
  }(declare(topology));
  return Blueprint{topology, "test"};
}

inline Changes changes_of(std::initializer_list<std::pair<std::string, NullableBytes>> records) {
  auto changes = std::make_shared<RecordBuffer>();
  for (const auto& [key, value] : records) changes->add(key, value, {});
  return changes;
}

/// Takes one store through all that a task and its changelog actor do to it, in a seeded order, and
/// keeps a model in step. The test makes its reads and writes in `call`.
template <class Handle, class Model>
class StoreRig {
 public:
  StoreRig(Blueprint blueprint, unsigned seed) : blueprint_{std::move(blueprint)}, random_{seed} {
    open();
  }

  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(limit));
  }

  /// From a small set, with the lengths and bytes at which the encodings change.
  std::string key() {
    static const std::array<std::string, 8> stems{"",
                                                  "k",
                                                  std::string(1, '\0'),
                                                  std::string(480, 'w'),
                                                  std::string(497, 'x'),
                                                  std::string(498, 'x'),
                                                  std::string(511, 'x'),
                                                  std::string(10'000, 'x')};
    static const std::array<std::string, 5> ends{"", "a", "b", std::string(2, '\0'), "\xff"};
    return stems.at(below(stems.size())) + ends.at(below(ends.size()));
  }

  std::string value() {
    std::string text(below(3) == 0 ? 0 : below(300), static_cast<char>('a' + below(26)));
    return text;
  }

  template <class Call>
  void call(Call body) {
    StoreEnvironment& environment = stores_->environment();
    environment.is_writable = true;
    environment.ledger.is_undoable = below(2) == 0;
    const Model before = model;
    auto store = Access::make<Handle>(static_cast<StoreCore&>(stores_->at(0)));
    body(store);
    if (environment.ledger.is_undoable && below(4) == 0) {
      stores_->undo();
      model = before;
    } else {
      stores_->keep();
    }
    environment.ledger.is_undoable = false;
    disturb();
  }

  [[nodiscard]] StoreSet& stores() { return *stores_; }

  Model model{};

 private:
  struct Sealed {
    std::uint64_t number;
    Changes changes;
    Model model;
  };

  void disturb() {
    const std::int64_t dice = below(100);
    if (dice < 15) {
      const std::uint64_t number = stores_->open_seal();
      sealed_.push_back({number, stores_->seal(SIZE_MAX).at(0), model});
    } else if (dice < 30 && !sealed_.empty()) {
      changelog_.push_back(std::move(sealed_.front()));
      sealed_.pop_front();
      state_->add(0, changelog_.back().changes);
      state_->advance(0, 0, std::ssize(changelog_));
      committed_seal_ = changelog_.back().number;
    } else if (dice < 36) {
      // The task hears of it only later, and may be in the middle of a snapshot.
      REQUIRE(state_->flush());
      flushed_seal_ = committed_seal_;
    } else if (dice < 46) {
      stores_->on_durable(flushed_seal_);
    } else if (dice < 48) {
      open();
    }
  }

  /// As after a crash: the files are opened again, and the changelog's tail is replayed.
  void open() {
    stores_.reset();
    state_.reset();
    sealed_.clear();
    committed_seal_ = flushed_seal_ = 0;
    state_ = std::make_unique<LocalState>(blueprint_, std::vector<std::size_t>{0}, folder_.path());
    state_->set_expiry(0, Timestamp::max());
    for (auto i = state_->position(0, 0).value_or(0); i < std::ssize(changelog_); ++i) {
      state_->add(0, changelog_.at(i).changes);
      state_->advance(0, 0, i + 1);
    }
    REQUIRE(state_->flush());
    model = changelog_.empty() ? Model{} : changelog_.back().model;
    stores_ = std::make_unique<StoreSet>(blueprint_, state_->bases(), false);
    stores_->set_limit(below(2) == 0 ? 2000 : 50'000);
  }

  TemporaryFolder folder_;
  Blueprint blueprint_;
  std::mt19937_64 random_;
  std::unique_ptr<LocalState> state_;
  std::unique_ptr<StoreSet> stores_;
  std::deque<Sealed> sealed_;
  std::vector<Sealed> changelog_;
  std::uint64_t committed_seal_ = 0;
  std::uint64_t flushed_seal_ = 0;
};

}  // namespace weir::detail::test
