"""--export and --import."""

import pytest

from backups.jobs import BY_KEY, another, exported, imported, job, pay, probe, values_in
from harness.formats import now
from harness.kafka import Record
from harness.programs import Apps

TIME = now() // 1000 * 1000 - 60_000
LATER = TIME + 86_400_000
KEYS = [
    "plain",
    r"a\tb\nc\rd",
    r"\x00\xff\x01",
    r"back\\slash\\t",
    r"\E",
    r"\x20padded\x20",
    r"\x3d1+1",
    r'\x22quoted"',
    "a@b",
    "größe",
]
# The key and the value of each line, as an export has them.
ENTRIES = {
    "texts": [(key, key) for key in KEYS],
    "maps": [(f"{key}@{sub}", "-7") for key in KEYS for sub in ("x", r"y\x40z", r"\E")],
    "lists": [(f"{key}@{position}", key) for key in KEYS for position in (0, 1, 5)],
    "timers": [(f"{key}@{LATER + step}", key) for key in KEYS for step in (0, 1)],
    "windows": [(f"{key}@{TIME}/{TIME + 1000}", "-1.5e-07") for key in KEYS],
    "duplicates": [(f"{key}@{TIME}/{TIME + 1000}", each) for key in KEYS for each in "aab"],
    "sessions": [(f"{key}@{TIME}/{TIME + 5}", "true") for key in KEYS],
    "windowed": [(f"{key}@{TIME}/{TIME + 1000}", '1,"a,b"') for key in KEYS[:4]],
}


def lines_of_each_store() -> dict[str, list[str]]:
    lines = {
        store: [f"{key}\t{value}\t{TIME}" for key, value in each] for store, each in ENTRIES.items()
    }
    versions = [("old", TIME), ("", TIME + 1), ("new", TIME + 2)]
    lines["versions"] = [f"{key}\t{value}\t{time}" for key in KEYS for value, time in versions]
    lines["headers"] = [f"{key}\t5\t{TIME}\theader=a\\x3d={key}\theader=null" for key in KEYS]
    lines["rules"] = [f"limit\t9\t{TIME}\tpartition=all"]
    point = r'{"x":1,"name":"a\\tb"}'
    lines["points"] = [f"{point}\t{point}\t{TIME}\tpartition=1"]
    lines["bytes"] = [f"00ff09\t123e4567-e89b-12d3-a456-426614174000\t{TIME}\tpartition=1"]
    lines["ordered"] = [f'["a",-3]\t7\t{TIME}\tpartition=0']
    return lines


@pytest.mark.parametrize("store", lines_of_each_store())
def test_export_and_import_give_the_same_store(apps: Apps, store: str) -> None:
    app, lines = probe(apps, "kinds"), lines_of_each_store()[store]
    imported(app, store, "\n".join(lines), BY_KEY)
    export = job(app, "--export", store).stdout
    assert sorted(export.split("\n")[:-1]) == sorted(lines)
    for target, options in ((app, []), (another(app), [BY_KEY])):
        imported(target, store, export, *options)
        assert exported(target, store) == sorted(lines)


def test_processors_go_on_from_what_was_imported(apps: Apps) -> None:
    app, kafka, lines = probe(apps, "kinds"), apps.kafka, lines_of_each_store()
    for store in ("maps", "lists", "timers", "versions", "rules"):
        imported(app, store, "\n".join(lines[store]), BY_KEY)
    imported(app, "maps", "\n".join(f"big@{number}\t1" for number in range(100)))
    kafka.write("in", [Record(b"plain", b"last"), Record(b"big", b"clear")])
    app.run()
    assert kafka.latest("out") == {b"plain": b"3 4 2 new 9", b"big": b"0 1 0 - 9"}
    assert values_in(app, "lists")["plain@6"] == "last"
    assert not any(key.startswith("big") for key in values_in(app, "maps"))

    imported(app, "maps", "plain@x\nbig@new\t1\n")
    imported(app, "timers", f"plain@{LATER}\n")
    imported(app, "versions", "plain\tmended\n")
    imported(app, "rules", "limit\t10\n")
    kafka.write("in", [Record(b"plain", b""), Record(b"big", b"")])
    app.run()
    assert kafka.latest("out") == {b"plain": b"2 5 1 mended 10", b"big": b"1 2 0 - 10"}


def test_a_key_is_mended_and_local_files_are_kept(apps: Apps) -> None:
    app, kafka = probe(apps, "balances"), apps.kafka
    pay(kafka, ann=1, bob=2, cy=3)
    running = app.start()
    app.wait_for_commit(running, "in")
    assert values_in(app, "balances") == {"ann": "1", "bob": "2", "cy": "3"}
    assert imported(app, "balances", "ann\t5\n", status=1).said("while the application runs")
    running.stop()
    imported(app, "balances", "ann\t50\nbob\n")
    pay(kafka, ann=1, bob=1, cy=1)
    assert not app.run().said("rebuilding")
    assert kafka.latest("out") == {b"ann": b"51", b"bob": b"1", b"cy": b"4"}


def test_one_key_in_several_partitions_keeps_each_value(apps: Apps) -> None:
    app = probe(apps, "balances")
    imported(app, "balances", "".join(f"total\t{n}\t5\tpartition={n}\n" for n in range(3)))
    lines = exported(app, "balances")
    assert sorted(line.split("\t")[1] for line in lines) == ["0", "1", "2"]
    imported(app, "balances", "\n".join(lines))
    assert exported(app, "balances") == lines


def test_keys_go_where_the_inputs_producer_puts_them(apps: Apps) -> None:
    app, kafka = probe(apps, "balances"), apps.kafka
    kafka.write_with_kcat("in", [f"k{number}\t1" for number in range(200)], keyed=True)
    imported(app, "balances", "".join(f"k{number}\t10\n" for number in range(200)))
    app.run()
    assert set(kafka.latest("out").values()) == {b"11"}
    assert {line.count("\t") for line in exported(app, "balances")} == {2}


@pytest.mark.parametrize(
    "text",
    [
        "ann\t5\t1700000000000\nNew York\t-6\n",
        "\ufeffann\t5\t2023-11-14T22:13:20Z\r\n\r\n\t\t\r\n New York \t -6 \t\\N\r\n",
        "ann\t5\t1700000000000\rNew York\t-6".encode("utf-16"),
        'Balances, today\n\nTime;KEY;Value\n2023-11-14 22:13:20;ann;5\n;"New York";"-6"\n;;\n',
        ",key,value,time\n,ann,5,1700000000000\n,New York,-6,\n",
    ],
    ids=["clean", "padded", "utf-16", "sheet", "csv"],
)
def test_files_as_people_save_them_are_taken(apps: Apps, text: str | bytes) -> None:
    app = probe(apps, "balances")
    imported(app, "balances", text)
    assert exported(app, "balances") == ["New York\t-6\t1", "ann\t5\t1700000000000"]


def test_a_csv_file_has_no_escapes(apps: Apps) -> None:
    app = probe(apps, "kinds")
    rows = [r"CORP\tom,C:\new\x41", r'"\\host",\Bob', r"empty,\E", r"none,\N"]
    imported(app, "texts", "\n".join(["key,value", *rows]), BY_KEY)
    assert values_in(app, "texts") == {
        r"CORP\\tom": r"C:\\new\\x41",
        r"\\\\host": r"\\Bob",
        "empty": r"\E",
    }


def test_an_import_behind_a_broadcast_never_guesses_where_entries_go(apps: Apps) -> None:
    app, kafka = probe(apps, "kinds"), apps.kafka
    for store, line in (("rules", "limit\t9"), ("maps", "a@b\t9")):
        refusal = imported(app, store, line, status=2)
        assert refusal.said(f"'{store}'", "--import-partition all", "Nothing was imported")
    assert not any(topic.startswith(app.id) for topic in kafka.topics())

    imported(app, "rules", "limit\t9", "--import-partition", "all")
    kafka.write("in", [Record(b"k%d" % number, b"") for number in range(30)])
    assert all(kafka.ends("in"))
    app.run()
    assert {value.split()[-1] for value in kafka.latest("out").values()} == {b"9"}

    assert imported(app, "rules", "limit\t8", BY_KEY, status=2).said("do not go by key")
    refusal = imported(app, "lists", "k@0\tx", "--import-partition=all", status=2)
    assert refusal.said("do not go to all tasks")
    # The records have shown how this one is filled.
    imported(app, "lists", "k@0\tx")
    assert exported(app, "rules") == ["limit\t9\t1\tpartition=all"]


def test_the_tool_gives_the_history_of_a_map(apps: Apps) -> None:
    app = probe(apps, "kinds")
    imported(app, "maps", "ann@x\t1\nanna@x\t2\nann@y\t3\n", BY_KEY)
    imported(app, "maps", "ann@x\n")
    imported(app, "ranks", "ann@-12\t4\n")
    options = ["-b", apps.kafka.address, "--application-id", app.id, "--value-format=int64"]

    def changes(store: str) -> list[list[str]]:
        rows = apps.programs.run("weir", "history", store, "ann", *options).stdout.splitlines()
        return [row.split("\t")[3:] for row in rows]

    assert changes("maps") == [["ann[x]", "1"], ["ann[y]", "3"], ["ann[x]", "null"]]
    assert changes("ranks") == [["ann[-12]", "4"]]


def test_a_bad_line_is_named_and_nothing_is_imported(apps: Apps) -> None:
    app = probe(apps, "balances")
    imported(app, "balances", "ann\t1\n")
    for line, cause in [
        ("bob\tmany", "not a 64-bit integer"),
        ("bob,5", "header such as key,value"),
        ("bob\t5\t1700000000", "may not be in milliseconds"),
        ("bob\t5\t01/02/2024", "ambiguous"),
        ("bob\t5\t\tmore", "column 4"),
        ("bob\t5\t\tpartition=3", "only 3 partitions"),
        ("\t5", "no key"),
        ('"bo\nb"\t5', "closing quote"),
    ]:
        refusal = imported(app, "balances", f"ann\t2\n\n{line}\ncy\t3\n", status=1)
        assert refusal.said("entries.tsv, line 3", cause, "Nothing was imported")
    assert imported(app, "balances", "key,value,note\nann,2,x\n", status=1).said("column 'note'")
    for header in ("account,balance", "account\tbalance"):
        refusal = imported(app, "balances", f"{header}\nann\t2\n", status=1)
        assert refusal.said("line 1", "name its columns key and value")
    assert values_in(app, "balances") == {"ann": "1"}
    assert job(app, "--export", "nothing", status=2).said("no store 'nothing'", "balances")
