#include "queries/gathering.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace weir::detail {
namespace {

using Answer = format::PeerAnswer;
using Holder = const cluster::Assignment*;

class Gathering : public std::enable_shared_from_this<Gathering> {
 public:
  Gathering(Services& services, Question question, std::optional<std::size_t> decoded,
            OnRawPage done)
      : services_{services},
        question_{std::move(question)},
        decoded_{decoded},
        done_{std::move(done)} {}

  void start() try {
    for (const std::int32_t partition : whole_.partitions()) open_[partition] = {};
    ask_for({whole_.partitions().begin(), whole_.partitions().end()});
  } catch (...) {
    fail(std::current_exception());
  }

 private:
  /// A partition for which there is no answer yet.
  struct Open {
    std::size_t holders_asked = 0;
    std::string problem;
    bool has_failed = false;
  };
  /// The rows of a key in the first partition that has shown any.
  struct Find {
    std::int32_t distance = 0;
    Answer rows;
  };

  /// This process first, then the owner, then the standbys.
  [[nodiscard]] std::vector<Holder> holders_of(std::int32_t partition) const {
    const cluster::Routes& routes = *question_.homes().routes;
    const TaskId task{question_.store().subtopology.value_or(0), partition};
    std::vector<Holder> holders;
    if (const Holder owner = question_.homes().part->owners[static_cast<std::size_t>(partition)])
      holders.push_back(owner);
    if (!whole_.allow_standby()) return holders;
    for (const auto& [incarnation, assignment] : routes.plan->assignments) {
      if (assignment.standby.contains(task))
        holders.insert(&assignment == routes.own ? holders.begin() : holders.end(), &assignment);
    }
    return holders;
  }

  /// Groups them by the next process that may have each. Null stands for this one.
  std::map<Holder, std::vector<std::int32_t>> shares_of(
      const std::vector<std::int32_t>& partitions) {
    const std::scoped_lock lock{mutex_};
    const auto& routes = question_.homes().routes;
    std::map<Holder, std::vector<std::int32_t>> shares;
    for (const std::int32_t partition : partitions) {
      Open& open = open_.at(partition);
      const std::vector<Holder> holders = routes ? holders_of(partition) : std::vector<Holder>(1);
      open.has_failed = open.holders_asked == holders.size();
      if (holders.empty())
        open.problem = fmt::format("partition {} has no owner just now", partition);
      if (open.has_failed) continue;
      const Holder holder = holders[open.holders_asked++];
      shares[routes && holder != routes->own ? holder : nullptr].push_back(partition);
    }
    return shares;
  }

  // It calls itself once for each holder of a partition at most.
  // NOLINTBEGIN(misc-no-recursion)
  void ask_for(const std::vector<std::int32_t>& partitions) {
    // This process comes first, and may leave nothing to ask the others.
    for (const auto& [holder, share] : shares_of(partitions)) {
      const auto query = query_for(share);
      if (!query) return;
      if (holder == nullptr) {
        take(share, read_locally(services_, *query));
      } else {
        forward(holder->process, share, *query);
      }
    }
    finish_if_settled();
  }

  void forward(const cluster::Process& process, const std::vector<std::int32_t>& share,
               const format::PeerQuery& query) {
    const auto forwarder = services_.locator.forwarder.load();
    if (!forwarder || process.endpoint.empty()) {
      return refuse(share, fmt::format("partition {} is in the process {}; to reach it, both need "
                                       "application.server and weir::serve_http",
                                       share.front(), process.name));
    }
    (*forwarder)(decoded_, process.endpoint, query.SerializeAsString(),
                 [self = shared_from_this(), share](const std::string& bytes, std::string problem) {
                   Answer answer;
                   if (problem.empty() && !answer.ParseFromString(bytes))
                     problem = "another process does not answer as Weir does";
                   try {
                     problem.empty() ? self->take(share, std::move(answer))
                                     : self->refuse(share, problem);
                   } catch (...) {
                     self->fail(std::current_exception());
                   }
                 });
  }

  void refuse(const std::vector<std::int32_t>& share, const std::string& problem) {
    Answer answer;
    for (const std::int32_t partition : share) (*answer.mutable_refusals())[partition] = problem;
    take(share, std::move(answer));
  }

  void take(const std::vector<std::int32_t>& share, Answer answer) {
    std::vector<std::int32_t> refused;
    {
      const std::scoped_lock lock{mutex_};
      for (const std::int32_t partition : share) {
        const auto refusal = answer.refusals().find(partition);
        if (refusal == answer.refusals().end()) {
          open_.erase(partition);
          continue;
        }
        open_.at(partition).problem = refusal->second;
        refused.push_back(partition);
      }
      if (answer.has_standby_lag())
        all_.set_standby_lag(std::max(all_.standby_lag(), answer.standby_lag()));
      whole_.keys().empty() ? merge_range(all_, std::move(answer), whole_.limit())
                            : take_finds(answer);
    }
    ask_for(refused);
  }
  // NOLINTEND(misc-no-recursion)

  [[nodiscard]] std::int32_t distance(const format::PeerQuery::Key& key,
                                      std::int32_t partition) const {
    const std::int32_t count = question_.homes().partitioner.partitions;
    return (partition - key.home() + count) % count;
  }

  void take_finds(Answer& answer) {
    if (answer.has_unread_place()) end_place_ = std::min(end_place_, answer.unread_place());
    const std::uint32_t first = whole_.keys(0).place();
    for (Answer::Row& row : *answer.mutable_rows()) {
      if (std::cmp_greater_equal(row.place() - first, whole_.keys_size())) continue;
      // A copy may withdraw between two keys. The next holder is then asked for both.
      if (answer.refusals().contains(row.partition())) continue;
      const std::int32_t far =
          distance(whole_.keys(static_cast<int>(row.place() - first)), row.partition());
      Find& find = finds_.try_emplace(row.place(), Find{far, {}}).first->second;
      if (far < find.distance) find = {far, {}};
      if (far > find.distance) continue;
      find.rows.set_has_more(answer.has_more());
      *find.rows.add_rows() = std::move(row);
    }
  }

  /// The first partition without an answer that could still change a key's rows, or null.
  [[nodiscard]] const Open* awaited_by(const format::PeerQuery::Key& key) const {
    auto next = open_.lower_bound(key.home());
    if (next == open_.end()) next = open_.begin();
    if (next == open_.end() || key.place() >= end_place_) return nullptr;
    const auto found = finds_.find(key.place());
    const std::int32_t reach = whole_.keys_are_at_home() ? 1
                               : found != finds_.end()   ? found->second.distance
                                                         : INT32_MAX;
    return distance(key, next->first) < reach ? &next->second : nullptr;
  }

  /// Empty once the query is settled.
  std::optional<format::PeerQuery> query_for(const std::vector<std::int32_t>& share) {
    const std::scoped_lock lock{mutex_};
    if (!done_) return std::nullopt;
    format::PeerQuery query = whole_;
    query.mutable_partitions()->Assign(share.begin(), share.end());
    if (whole_.keys_are_at_home()) {
      auto& keys = *query.mutable_keys();
      keys.erase(std::remove_if(keys.begin(), keys.end(),
                                [&](const format::PeerQuery::Key& key) {
                                  return !std::ranges::binary_search(share, key.home());
                                }),
                 keys.end());
    }
    return query;
  }

  void finish_if_settled() {
    std::unique_lock lock{mutex_};
    if (!done_) return;
    std::vector<const Open*> awaited;
    for (const auto& key : whole_.keys()) awaited.push_back(awaited_by(key));
    std::erase(awaited, nullptr);
    if (whole_.keys().empty()) {
      for (const auto& [partition, open] : open_) awaited.push_back(&open);
    }
    if (const auto failed = std::ranges::find_if(awaited, &Open::has_failed);
        failed != awaited.end()) {
      const auto error = std::make_exception_ptr(TryAgain{(*failed)->problem});
      lock.unlock();
      return fail(error);
    }
    if (!awaited.empty()) return;
    add_finds();
    const OnRawPage done = std::exchange(done_, {});
    RawPage page = question_.page_of(std::move(all_));
    lock.unlock();
    done(std::move(page), nullptr);
  }

  void add_finds() {
    std::size_t bytes = 0;
    for (auto& [place, find] : finds_) {
      if (bytes >= most_bytes_a_page) end_place_ = std::min(end_place_, place);
      if (place >= end_place_) break;
      all_.set_has_more(find.rows.has_more());
      for (Answer::Row& row : *find.rows.mutable_rows()) {
        bytes += row.key().size() + row.value().size();
        *all_.add_rows() = std::move(row);
      }
    }
    if (end_place_ != UINT32_MAX) all_.set_unread_place(end_place_);
  }

  void fail(const std::exception_ptr& error) {
    std::unique_lock lock{mutex_};
    const OnRawPage done = std::exchange(done_, {});
    lock.unlock();
    if (done) done({}, error);
  }

  Services& services_;
  const Question question_;
  const format::PeerQuery& whole_ = question_.whole();
  std::optional<std::size_t> decoded_;
  std::mutex mutex_;
  /// Empty once it has been called.
  OnRawPage done_;
  std::map<std::int32_t, Open> open_;
  /// By the key's place.
  std::map<std::uint32_t, Find> finds_;
  /// The keys from this place on are left for the next page.
  std::uint32_t end_place_ = UINT32_MAX;
  Answer all_;
};

}  // namespace

void gather(Services& services, Question question, std::optional<std::size_t> decoded,
            OnRawPage done) {
  std::make_shared<Gathering>(services, std::move(question), decoded, std::move(done))->start();
}

}  // namespace weir::detail
