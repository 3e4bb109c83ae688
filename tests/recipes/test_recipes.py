"""Each recipe gives what its sample calls for, and keeps the promises of docs/recipes.md."""

import json
from pathlib import Path

import pytest

from harness.programs import BUILD
from harness.service import Answer, Service

SAMPLES = Path(__file__).resolve().parents[2] / "examples/recipes"


def start(programs, recipe, *arguments):
    return programs.start_command([BUILD / "examples" / recipe, *arguments])


def rows_of(process):
    """Decimals stay text, so that a lost or added digit shows."""
    process.wait_for_exit()
    lines = [line.split("\t") for line in process.stdout.splitlines()]
    return [(*names, json.loads(value, parse_float=str)) for *names, value in lines]


def at(time):
    return f"2026-03-02T{time}Z"


def settle(programs, orders, payments):
    inputs = ["--input", f"orders={orders}", "--input", f"payments={payments}"]
    return rows_of(start(programs, "order-timeout", *inputs))


def test_order_timeout_cancels_the_unpaid_and_reports_each_odd_payment(programs):
    rows = settle(
        programs, SAMPLES / "order_timeout.orders.txt", SAMPLES / "order_timeout.payments.txt"
    )
    assert rows == [
        ("payments-to-review", "paid-short", {"at": at("10:06:00"), "cents": 150}),
        ("payments-to-review", "paid-twice", {"at": at("10:08:00"), "cents": 700}),
        ("cancelled-orders", "never-paid", {"at": at("10:01:00"), "cents": 990}),
        ("cancelled-orders", "paid-late", {"at": at("10:02:00"), "cents": 4000}),
        ("cancelled-orders", "paid-short", {"at": at("10:03:00"), "cents": 1500}),
        ("payments-to-review", "paid-late", {"at": at("10:30:00"), "cents": 4000}),
        ("cancelled-orders", "still-open", {"at": at("11:00:00"), "cents": 1200}),
    ]


BOTH = ["cancelled-orders", "payments-to-review"]


@pytest.mark.parametrize(
    ("payments", "topics"),
    [
        pytest.param([("it", "10:00:00")], [], id="with its order"),
        pytest.param([("it", "10:15:00")], [], id="at the deadline"),
        pytest.param([("it", "10:15:01")], BOTH, id="a second after it"),
        pytest.param([("other", "10:15:59"), ("it", "10:14:00")], [], id="within the disorder"),
        pytest.param([("other", "10:16:01"), ("it", "10:14:00")], BOTH, id="beyond it"),
    ],
)
def test_order_timeout_goes_by_a_payments_own_time(programs, tmp_path, payments, topics):
    def write(name, events):
        lines = [f"{key}\t{json.dumps({'at': at(time), 'cents': 100})}\n" for key, time in events]
        (tmp_path / name).write_text("".join(lines))
        return tmp_path / name

    orders = write("orders", [("it", "10:00:00"), ("moves-time", "12:00:00")])
    rows = settle(programs, orders, write("payments", payments))
    assert sorted(topic for topic, key, _ in rows if key == "it") == topics


def test_deduplicate_keeps_the_first_notice_of_each_deposit(programs):
    process = start(programs, "deduplicate", "--input", SAMPLES / "deduplicate.notices.txt")
    assert rows_of(process) == [
        ("a-17", {"id": "d1", "account": "a-17", "amount": "20.00", "sent": at("09:00:00")}),
        ("a-17", {"id": "d2", "account": "a-17", "amount": "20.00", "sent": at("09:01:00")}),
        ("a-42", {"id": "d3", "account": "a-42", "amount": "7.50", "sent": at("09:10:00")}),
    ]
    assert process.said("2 duplicate")


def test_top_n_ranks_final_totals_and_sets_a_late_sale_aside(programs):
    rows = rows_of(start(programs, "top-n", "--input", SAMPLES / "top_n.sales.txt"))
    rankings = [
        (key, [(each["product"], each["cents"]) for each in value])
        for topic, key, value in rows
        if topic == "best-sellers"
    ]
    ten, eleven, noon = (1_772_445_600_000 + hours * 3_600_000 for hours in range(3))
    assert sorted(rankings) == [
        # Tea's second sale is within the grace. Water came before juice, and loses by its name.
        (f"drinks@{ten}/{eleven}", [("tea", 600), ("coffee", 450), ("juice", 350)]),
        (f"drinks@{eleven}/{noon}", [("coffee", 450), ("tea", 300)]),
        (f"food@{ten}/{eleven}", [("bagel", 250)]),
    ]
    assert [row for row in rows if row[0] != "best-sellers"] == [
        ("late-sales", "water", {"category": "drinks", "cents": 350, "at": at("10:59:00")})
    ]


ENRICHED = [
    ("o1", {"customerId": 1, "total": "12.50", "customer": {"name": "Acme", "tier": "gold"}}),
    ("o2", {"customerId": 2, "total": "80.00", "customer": {"name": "Globex", "tier": "basic"}}),
    ("o3", {"customerId": 9, "total": "5.25"}),
]


def customer(request):
    path = SAMPLES / "service" / request.target.lstrip("/")
    return Answer(path.read_bytes()) if path.is_file() else Answer(status=404)


def enrich(programs, service):
    orders = SAMPLES / "enrich.orders.txt"
    return start(programs, "enrich", "--service", service.origin, "--input", orders)


def test_enrich_adds_known_customers_and_keeps_the_other_orders(programs):
    with Service(customer) as service:
        assert sorted(rows_of(enrich(programs, service))) == ENRICHED
    assert len(service.requests) == 3


def test_enrich_asks_again_when_the_service_fails(programs):
    def fail_twice(request):
        return customer(request) if len(service.asked(request.value)) > 2 else Answer(status=503)

    with Service(fail_twice) as service:
        assert sorted(rows_of(enrich(programs, service))) == ENRICHED
    assert len(service.requests) == 9


def test_enrich_outlasts_an_outage(programs):
    service = Service(customer)
    process = enrich(programs, service)
    process.wait_to_say("the customer service does not answer")
    with service:
        assert sorted(rows_of(process)) == ENRICHED


def test_enrich_stops_at_an_answer_that_is_no_customer(programs):
    with Service(lambda _: Answer(b'{"name":"Acme"}')) as service:
        process = enrich(programs, service)
        process.wait_for_exit(1)
    assert process.said("tier")
    assert process.stdout == ""


def test_change_capture_ends_with_the_join_of_the_two_tables(programs):
    inputs = []
    for table in ("customers", "orders"):
        inputs += ["--input", f"shop.public.{table}={SAMPLES}/change_capture.{table}.txt"]
    # The rows on the way depend on which file is ahead. The last of each key does not.
    latest = dict(rows_of(start(programs, "change-capture", *inputs)))
    assert {key: invoice for key, invoice in latest.items() if invoice is not None} == {
        "10": {"customer": "Acme Ltd", "total": "12.50"},
        "11": {"customer": "Globex", "total": "75.00"},
    }


def test_order_book_tells_each_change_of_the_best_prices(programs):
    rows = rows_of(start(programs, "order-book", "--input", SAMPLES / "order_book.levels.txt"))
    assert [(symbol, best.get("bid"), best.get("ask")) for symbol, best in rows] == [
        ("ACME", 9950, None),
        ("ACME", 9950, 10050),
        ("OIL", -3763, None),
        ("ACME", 9950, 10010),
        ("ACME", 9900, 10010),
        ("OIL", 12, None),
    ]


def test_card_fraud_applies_each_rule_from_its_own_time(programs):
    topics = ("payments", "rules", "confirmations")
    inputs = [f"--input={topic}={SAMPLES}/card_fraud.{topic}.txt" for topic in topics]
    assert rows_of(start(programs, "card-fraud", *inputs)) == [
        ("stolen", {"at": at("10:03:00"), "why": "card testing"}),
        ("stolen", {"at": at("10:08:00"), "why": "not confirmed"}),
        ("confirmed", {"at": at("10:12:00"), "why": "card testing"}),
        ("new-rule", {"at": at("10:30:00"), "why": "card testing"}),
        ("new-rule", {"at": at("10:35:00"), "why": "not confirmed"}),
    ]


def test_tracing_gives_each_span_its_parent(programs):
    process = start(programs, "tracing", "--input", SAMPLES / "tracing.orders.txt")
    process.wait_for_exit()
    assert process.stdout == "tea\to1 has its tea\n"
    spans = [line.split() for line in process.said("span ")]
    assert [span[3] for span in spans] == ["none", spans[0][1], spans[1][1]]
    assert len({span[5] for span in spans}) == 1
