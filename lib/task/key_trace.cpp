#include "task/key_trace.hpp"

#include "base/row_number.hpp"
#include "base/text.hpp"
#include "weir/serde.hpp"

namespace weir::detail {
namespace {

/// The bytes themselves, if they cannot be decoded.
std::string readable(const Codec& codec, NullableBytes bytes, const SerdeContext& context) {
  if (!bytes) return "null";
  try {
    return codec.to_text(*bytes, context);
  } catch (const std::exception&) {
    return std::string{*bytes};
  }
}

/// Tracing must not change what a task does, so no failure gets out.
std::optional<std::string> readable_object(const RowSerde& serde, const void* object) try {
  std::string scratch;
  const SerdeContext context{serde.topic, serde.is_key};
  return readable(*serde.codec, serde.codec->encode(object, scratch, context), context);
} catch (const std::exception&) {
  return std::nullopt;
}

std::string shown(const std::optional<std::string>& text) {
  constexpr std::size_t longest = 1000;
  if (!text) return "(no serde)";
  return text->size() <= longest ? *text : text->substr(0, longest) + "...";
}

std::string place_of(const Origin& origin) {
  if (origin.topic.empty()) return "a callback";
  return fmt::format("{}[{}]@{}", origin.topic, origin.partition, RowPlace{origin.offset}.text());
}

}  // namespace

KeyTrace::Scope::Scope(KeyTrace& trace, std::string origin)
    : trace_{&trace}, outer_origin_{std::exchange(trace.origin_, std::move(origin))} {}

KeyTrace::Scope::~Scope() {
  if (trace_ == nullptr) return;
  trace_->log_writes();
  if (std::uncaught_exceptions() > exceptions_) trace_->failed_origin_ = trace_->origin_;
  trace_->origin_.swap(outer_origin_);
}

KeyTrace::KeyTrace(const Blueprint& blueprint, const Config& config, TaskId task, StoreSet& stores)
    : blueprint_{blueprint}, config_{config}, task_{task} {
  stores.environment().ledger.writes = &writes_;
}

bool KeyTrace::matches(std::string_view key) const {
  // A window follows its key as "@start/end".
  const std::string_view traced = *config_.traced_key;
  return key == traced || (key.starts_with(traced) && key[traced.size()] == '@' &&
                           key.find_first_not_of("0123456789/", traced.size() + 1) == key.npos);
}

void KeyTrace::log(const std::string& text) const {
  config_.log.info("trace in task {}, from {}: {}", task_.name(),
                   origin_.empty() ? "another key or a callback" : origin_, text);
}

KeyTrace::Scope KeyTrace::on_input(const NodeSpec& source, const InputRecord& record,
                                   const Origin& origin, bool is_processed) {
  log_writes();
  failed_origin_.clear();
  const auto text = [&](const Codec& codec, NullableBytes bytes, bool is_key) {
    Headers headers = record.headers;
    return readable(codec, bytes, {origin.topic, is_key, &headers});
  };
  const std::string key = text(*source.codecs.key, record.key, true);
  if (!record.key || !matches(key)) return {};
  const std::string place =
      place_of({origin.topic, origin.partition,
                record.index < 0 ? record.offset : row_number(record.offset, record.index)});
  if (is_processed) {
    const Scope scope{*this, place};
    log(fmt::format("read {} = {}", key,
                    shown(text(*source.codecs.value, record.plain_value(), false))));
  }
  return {*this, place};
}

std::optional<std::string> KeyTrace::text_of(std::size_t node, const RowPart& part, bool is_key) {
  const auto [known, is_new] = serdes_.try_emplace({node, is_key});
  if (is_new) known->second = serdes_near(blueprint_, node, is_key);
  if (part.inner.object == nullptr) return "null";
  for (const RowSerde& serde : known->second) {
    if (serde.codec->traits().type == part.whole.type)
      return readable_object(serde, part.whole.object);
    if (serde.codec->traits().type != part.inner.type) continue;
    auto text = readable_object(serde, part.inner.object);
    if (text && part.window != nullptr) *text += WindowSuffix::print(*part.window);
    return text;
  }
  return std::nullopt;
}

KeyTrace::Scope KeyTrace::on_forward(const Outlet& from, const ErasedRecord& record) {
  log_writes();
  const auto key = text_of(from.node, from.key_part(record.key), true);
  if (origin_.empty() && (!key || !matches(*key))) return {};
  const std::string place = origin_.empty() ? place_of(*record.origin) : origin_;
  {
    const Scope scope{*this, place};
    log(fmt::format("'{}' forwarded {} = {}, dated {}", blueprint_.nodes()[from.node].name,
                    shown(key), shown(text_of(from.node, from.value_part(record.value), false)),
                    format_time(record.time)));
  }
  return {*this, place};
}

void KeyTrace::on_delivery(std::size_t node) {
  log_writes();
  if (origin_.empty()) return;
  const bool is_sink = blueprint_.nodes()[node].kind == NodeKind::sink;
  log(is_sink ? fmt::format("it goes to {}", blueprint_.topic(node))
              : fmt::format("'{}' took it", blueprint_.nodes()[node].name));
}

void KeyTrace::on_drop(std::string_view node, std::string_view reason) {
  log_writes();
  if (!origin_.empty()) log(fmt::format("'{}' dropped it: {}", node, reason));
}

void KeyTrace::on_left_out(const Failure& failure) {
  const std::string origin = origin_.empty() ? failed_origin_ : origin_;
  failed_origin_.clear();
  if (origin.empty()) return;
  const Scope scope{*this, origin};
  log(fmt::format("'{}' failed, so what it has led to is undone: {}", failure.node,
                  failure.message));
}

void KeyTrace::log_writes() {
  for (const auto& [cache, local_key] : std::exchange(writes_, {})) {
    CacheEntry* entry = cache->peek(local_key);
    if (entry == nullptr) continue;
    const StoreSpec& store = cache->store();
    const KeyLayout layout{store};
    std::string scratch;
    const KeyLayout::Parts parts = layout.parse_local(local_key, scratch);
    const StoreKey place = layout.store_key(parts);
    std::string key = readable(*store.codecs.key, place.bytes, {cache->topic(), true});
    if (origin_.empty() && !matches(key)) continue;
    if (parts.extra == KeyLayout::cleared && entry->is_present())
      log(fmt::format("store '{}' cleared {}", store.name, shown(key)));
    if (store.subkey && parts.extra < 0) continue;
    if (store.subkey)
      key += '[' + readable(*store.subkey, place.subkey, {cache->topic(), true}) + ']';
    if (!layout.has_one_form()) key += WindowSuffix::print(place.window);
    const bool is_erased =
        !entry->is_present() || (layout.is_versioned() && entry->time == erasure_time);
    log(is_erased ? fmt::format("store '{}' erased {}", store.name, shown(key))
                  : fmt::format("store '{}' holds {} = {}", store.name, shown(key),
                                shown(readable_object({&cache->codec(), cache->topic(), false},
                                                      cache->value(*entry)))));
  }
}

}  // namespace weir::detail
