"""A function of the wrong signature gets one short error, which gives the right one."""

import re

import pytest

from release.sources import complaints_about

PRELUDE = """
#include <map>
#include "weir/fluent.hpp"
#include "weir/json.hpp"
using namespace weir;
using namespace std::chrono_literals;
using K = std::string;
using V = std::int64_t;
struct Parts {
  Stream<K, V> s;
  Table<K, V> t;
  GlobalTable<K, V> g;
  Grouped<K, V, Unit> groups;
  GroupedTable<K, V> rows;
  Grouped<V, double, Unit> numbers;
  KeyValueStore<K, V> store;
  WindowStore<K, V> windows;
};
enum class Nameless { one };
struct Fieldless {};
template <class T, int Way = 0>
struct Holder {
  T held;
  static auto fields() {
    if constexpr (Way == 0) return weir::fields("a", &Holder::held);
    if constexpr (Way == 1) return weir::fields("a", since_epoch<Duration>(&Holder::held));
    if constexpr (Way == 2) return weir::fields("a", &Holder::held, "b");
    if constexpr (Way == 3) return weir::fields("a", &Parts::s);
  }
};
const auto sum = [](V a, V b) { return a + b; };
const auto left_sum = [](V a, const V*) { return a; };
const auto same_key = [](const K& key, V) { return key; };
"""
# Each use is a type of its own, so that no mistake hides behind an earlier one's error.
ONE = "[](V v) { return v; }"
TWO = "[](const V& a, const V& b) { return a + b; }"
NOTHING = "[](const K&, V) {}"
NUMBER = "[](const K&, V v) { return v; }"
TO = '.to("out", serde::string, serde::int64)'
COUNT = f'.count("n", {{.emit = Emit::at_commit, .store = {{.in_memory = true}}}}){TO}'
CHAIN = (
    f'.filter({NUMBER}).repartition("r", {{.partitions = 2}})'
    '.join("j", s, {.before = 1s, .after = 1s}, sum)'
    f".branch({NUMBER})[1].group_by_key().windowed_by(Sessions{{1s}})"
    '.aggregate("a", serde::int64, {.initial = 0, .add = [](V&, const K&, V) {}})'
    f'.materialize("m", {{.in_memory = true}}).to_stream(){TO}'
)

TEST = "bool(const Key&, const Value&)"
NEW_VALUE = "map_values takes NewValue(const Key&, const Value&)"
GROUP = "group_by takes Group(const Key&, const Value&)"
INNER = "Result(const Left&, const Right&)"
LEFT = "Result(const Left&, const Right*)"
OUTER = "Result(const Left*, const Right*)"
KEY_OF = "OtherKey(const Key&, const Value&)"
REDUCE = "reduce takes void(Value& total, const Value&), or Value(Value total, const Value&)"
ADD = "void(Total&, const Key&, const Value&), or Total(Total, const Key&, const Value&)"
MERGE = "void(Total&, const Total&), or Total(Total, const Total&)"
UPDATE = "update takes void(Value&), or Value(Value)"
TIMED_UPDATE = "update takes void(Value&, Update&)"


def aggregate(member: str, groups: str = "groups") -> str:
    return f'{groups}.aggregate("a", serde::int64, {{{member}}}).to_stream()'


MISTAKES = {
    "filter": (f"s.filter({ONE}){TO}", TEST),
    "filter-void": (f"s.filter({NOTHING}){TO}", TEST),
    "filter_not": (f"s.filter_not({ONE}){TO}", TEST),
    "branch": (f"s.branch({ONE})[0]{TO}", TEST),
    "branch-second": (f"s.branch({NUMBER}, {ONE})[0]{TO}", TEST),
    "map": (f"s.map({ONE}){TO}", "map takes std::pair"),
    "map-no-pair": (f"s.map({NUMBER}){TO}", "map takes std::pair"),
    "flat_map": (f"s.flat_map({ONE}){TO}", "range of std::pair"),
    "flat_map-no-pairs": (f"s.flat_map(same_key){TO}", "range of std::pair"),
    "map_values": (f"s.map_values({ONE}){CHAIN}", NEW_VALUE),
    "map_values-void": (f"s.map_values({NOTHING}){TO}", NEW_VALUE),
    "map_values-generic": (f"s.map_values([](auto v) {{ return v; }}){TO}", NEW_VALUE),
    "map_values-kept": (f"Stream<K, V> kept = s.map_values({ONE}); kept{TO}", NEW_VALUE),
    "flat_map_values": (f"s.flat_map_values({NUMBER}){TO}", "flat_map_values takes Range("),
    "select_key": (f"s.select_key({ONE}){TO}", "select_key takes NewKey("),
    "group_by": (f"s.group_by({ONE}){COUNT}", GROUP),
    "peek": (f"s.peek({ONE}){TO}", "void(const Key&, const Value&)"),
    "for_each": (f"s.for_each({ONE})", "void(const Key&, const Value&)"),
    "deduplicate": (f's.deduplicate("d", 1s, {NUMBER}){TO}', "std::string(const Key&, const"),
    "stream-join": (f's.join("j", s, {{1s, 1s}}, {ONE}){TO}', INNER),
    "stream-left_join": (f's.left_join("j", s, {{1s, 1s}}, {TWO}){TO}', LEFT),
    "stream-outer_join": (f's.outer_join("j", s, {{1s, 1s}}, left_sum){TO}', OUTER),
    "lookup-join": (f's.join("j", t, [](V, V) {{}}){TO}', INNER),
    "lookup-left_join": (f's.left_join("j", t, {TWO}){TO}', LEFT),
    "global-join": (f"s.join(g, same_key, {ONE}){TO}", INNER),
    "global-left_join": (f"s.left_join(g, same_key, {TWO}){TO}", LEFT),
    "global-key_of": (f"s.join(g, {NUMBER}, sum){TO}", KEY_OF),
    "table-filter": (f"t.filter({ONE}){TO}", TEST),
    "table-filter_not": (f"t.filter_not({NOTHING}){TO}", TEST),
    "table-map_values": (f"t.map_values({ONE}){TO}", NEW_VALUE),
    "table-group_by": (f"t.group_by({ONE}){COUNT}", GROUP),
    "table-join": (f"t.join(t, {ONE}){TO}", INNER),
    "table-left_join": (f"t.left_join(t, {TWO}){TO}", LEFT),
    "table-outer_join": (f"t.outer_join(t, {TWO}){TO}", OUTER),
    "foreign-join": (f't.join("j", t, same_key, {ONE}, serde::int64){TO}', INNER),
    "foreign-left_join": (f't.left_join("j", t, same_key, {TWO}, serde::int64){TO}', LEFT),
    "foreign-key_of": (f't.join("j", t, {ONE}, sum, serde::int64){TO}', KEY_OF),
    "foreign-result": (f't.join("j", t, same_key, sum, serde::string){TO}', "result's serde"),
    "windowed_by": (f"groups.windowed_by(1min){COUNT}", "Tumbling, Hopping, Sliding or Sessions"),
    "reduce": (f'groups.reduce("r", {ONE}){TO}', REDUCE),
    "reduce-copy": (f'groups.reduce("r", [](V a, V b) {{ a += b; }}){TO}', REDUCE),
    "reduce-constant": ('groups.reduce("r", [](const V&, V) {})', REDUCE),
    "reduce-generic-copy": ('groups.reduce("r", [](auto a, auto b) { a += b; })', REDUCE),
    "reduce-generic-constant": ('groups.reduce("r", [](const auto&, auto) {})', REDUCE),
    "reduce-mutable-copy": ('groups.reduce("r", [](auto a, V b) mutable { a += b; })', REDUCE),
    "reduce-bool": ('groups.reduce("r", [](V a, V b) { return a < b; })', REDUCE),
    "reduce-std-function": ('groups.reduce("r", std::function<void(V, V)>{})', REDUCE),
    "table-reduce": (f'rows.reduce("r", sum, [](V a, V b) {{ a -= b; }}){TO}', REDUCE),
    "add": (aggregate(f".add = {TWO}"), ADD),
    "add-copy": (aggregate(".add = [](auto a, const auto&, auto b) { a += b; }"), ADD),
    "add-java-order": (aggregate(".add = [](const K&, V v, V a) { return a + v; }"), ADD),
    "add-java-order-of-numbers": (
        aggregate(".add = [](V, double, V a) { return a + 1; }", "numbers"),
        ADD,
    ),
    "subtract": (aggregate(".subtract = [](V, const K&, V) {}", "rows"), ADD),
    "merge": (aggregate(".merge = [](const K&, V a, V b) { return a + b; }"), MERGE),
    "merge-copy": (aggregate(".merge = [](V a, V b) { a += b; }"), MERGE),
    "erase_if": (aggregate(f".erase_if = {NUMBER}"), "bool(const Total&)"),
    "update": (f'store.update("k", {TWO})', UPDATE),
    "update-copy": ('store.update("k", [](V v) { ++v; })', UPDATE),
    "update-generic-copy": ('store.update("k", [](auto v) { ++v; })', UPDATE),
    "update-timed-copy": ('store.update("k", [](V v, Update&) { ++v; })', TIMED_UPDATE),
    "update-timed-generic": ('store.update("k", [](auto v, auto&) { ++v; })', TIMED_UPDATE),
    "update-window": ('windows.update("k", Timestamp{}, [](V v) { ++v; })', UPDATE),
}
WRONG_MEMBERS = {
    "enum": ("Holder<Nameless>", "a weir::Mapping with names()"),
    "struct": ("Holder<std::vector<Fieldless>>", "a static fields(), or a weir::Mapping"),
    "pointer": ("Holder<int*>", "a static fields(), or a weir::Mapping"),
    "map": ("Holder<std::map<int, int>>", "keys must be strings"),
    "variant": ("Holder<std::variant<std::string, Timestamp>>", "look alike"),
    "unit": ("Holder<int, 1>", "since_epoch is for a member that holds a Timestamp"),
    "pairs": ("Holder<int, 2>", "pairs of a name and a member"),
    "stranger": ("Holder<int, 3>", "a data member of this struct"),
}


@pytest.fixture(scope="module")
def complaints() -> list[str]:
    """Each error with its context. One compilation, in which each mistake is a file of its own."""
    steps = [
        f'#line 1 "{name}.cpp"\nvoid wire{number}() {{ {mistake}; }}'
        for number, (name, (mistake, _)) in enumerate(MISTAKES.items())
    ]
    text = complaints_about("\n".join([PRELUDE, "struct Wiring : Parts {", *steps, "};"]))
    return re.split(r"^(?=\S+: In (?:instantiation|member function))", text, flags=re.MULTILINE)


@pytest.mark.parametrize("name", MISTAKES)
def test_a_wrong_function_gives_one_error_with_the_right_signature(
    name: str, complaints: list[str]
) -> None:
    text = "".join(each for each in complaints if f"\n{name}.cpp:" in each)
    errors = [line for line in text.splitlines() if " error: " in line]
    assert len(errors) == 1, text
    assert "static assertion failed: weir: " in errors[0]
    assert MISTAKES[name][1] in errors[0]
    assert len(text.splitlines()) < 16, text


def test_wrong_functions_cause_no_further_errors(complaints: list[str]) -> None:
    assert "".join(complaints).count(" error: ") == len(MISTAKES)


@pytest.mark.parametrize("name", WRONG_MEMBERS)
def test_a_member_that_json_cannot_hold_gives_one_assertion(name: str) -> None:
    held, fact = WRONG_MEMBERS[name]
    text = complaints_about(f"{PRELUDE}const Serde wrong{{serde::json<{held}>()}};")
    errors = [line for line in text.splitlines() if " error: " in line]
    assert len(errors) == 1, text
    assert "static assertion failed: weir: " in errors[0]
    assert fact in errors[0]
