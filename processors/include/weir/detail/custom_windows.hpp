#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weir/detail/window_totals.hpp"

namespace weir::detail {

/// Any WindowKind. Like Kafka Streams, stores and topics know a window by its start.
class CustomWindows {
 public:
  template <class Kind>
    requires(!std::same_as<Kind, CustomWindows> && WindowKind<Kind>)
  explicit CustomWindows(const Kind& kind)
      : size{kind.longest()},
        grace{kind.grace},
        windows_of_{
            [kind](Timestamp time) -> std::vector<Window> { return kind.windows_of(time); }} {}

  /// By start. No time is negative, so only one window starts at 0, and it is cut short there.
  [[nodiscard]] std::vector<Window> of(Timestamp time) const;

  [[nodiscard]] Timestamp end_of(Timestamp start) const;
  /// Whether those of a year or so differ in length.
  [[nodiscard]] bool are_uneven() const;
  /// For a store. Two kinds are told apart by the windows that they give at a few times.
  [[nodiscard]] std::string definition() const;

  Duration size;
  Duration grace;

 private:
  std::function<std::vector<Window>(Timestamp)> windows_of_;
};

/// The bytes of `serde::windowed`.
template <class Key>
struct CustomWindowedSerde {
  using Value = Windowed<Key>;

  void encode(const Value& key, std::string& out, const SerdeContext& context) const {
    const Window longest{key.window.start, plus(key.window.start, windows.size)};
    out += inner.to_bytes({key.key, longest}, context).value_or("");
  }
  void decode(std::string_view bytes, Value& key, const SerdeContext& context) const {
    key = inner.from_bytes(bytes, context);
    key.window.end = windows.end_of(key.window.start);
  }

  [[nodiscard]] ByteForm byte_form() const {
    ByteForm form = form_of(inner);
    form.has_uneven_windows = windows.are_uneven();
    return form;
  }
  [[nodiscard]] Structure structure() const { return structure_of(inner); }

  Serde<Value> inner;
  CustomWindows windows;
};

/// Null keys are dropped; null values are added.
template <class InputKey, class Value, class Total, class Group = Bare<InputKey>>
class CustomAggregate final
    : public WindowTotals<InputKey, Value, Total, WindowStore<Group, Total>> {
 public:
  CustomAggregate(WindowStore<Group, Total> totals, Serde<Windowed<Group>> key,
                  Aggregator<Group, Value, Total> aggregator, Emit emit, CustomWindows windows)
      : CustomAggregate::WindowTotals{totals,
                                      std::move(key),
                                      std::move(aggregator),
                                      emit,
                                      {windows.grace, false, true}},
        windows_{std::move(windows)} {}

 private:
  [[nodiscard]] Timestamp first_open(Timestamp closing) const override {
    if (closing < Timestamp{}) return Timestamp{};
    const std::vector<Window> open = windows_.of(closing);
    return open.empty() ? closing : open.front().start;
  }
  [[nodiscard]] Timestamp end_of(Window stored) const override {
    return windows_.end_of(stored.start);
  }

  void add(const Group& key, const Value& value, Timestamp time) override {
    const std::vector<Window> windows = windows_.of(time);
    if (windows.empty()) this->context().drop("no window");
    for (const Window window : windows) this->add_to(window, key, value);
  }

  CustomWindows windows_;
};

}  // namespace weir::detail

namespace weir::serde {

/// Of `Windowed` keys of a Calendar, or of another WindowKind, which gives their ends.
template <SerdeLike S, WindowKind Kind>
auto windowed(S key, const Kind& kind) {
  return detail::CustomWindowedSerde<typename S::Value>{windowed(std::move(key), kind.longest()),
                                                        detail::CustomWindows{kind}};
}

}  // namespace weir::serde
