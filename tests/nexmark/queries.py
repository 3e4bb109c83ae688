"""The queries in SQL: for DuckDB, which judges every run, and for Flink."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Query:
    #: Of the result, in the order of the SQL's.
    columns: str
    #: The fields that it reads, as `kind: field field; kind: field`.
    reads: str
    sql: str
    #: Where it differs from DuckDB's. Empty if Flink cannot run it.
    flink_sql: str | None = None
    #: Of a result whose rows replace each other.
    key: str = ""
    #: The only columns that ties leave no choice in. Each row must also be one of `choices`.
    settled: str = ""
    choices: str = ""
    needs_watermarks: bool = False
    #: Whether its state stays the same size as the input grows.
    is_bounded: bool = False


_SHORT = "auction bidder price dateTime extra"
_BID = "auction bidder price channel url dateTime extra"
_ITEM = "id itemName description initialBid reserve dateTime expires seller category extra"
_VALID = "auction a JOIN bid b ON a.id = b.auction AND b.ts BETWEEN a.ts AND a.expires"
_ALL_BIDS = "SELECT auction, bidder, price, channel, url, ts, extra FROM bid"
_DAY = "DATE_FORMAT(ts, 'yyyy-MM-dd')"
_BANDS = ["TRUE", "price < 10000", "price >= 10000 AND price < 1000000", "price >= 1000000"]
_WON = (
    "a.id, itemName, description, initialBid, reserve, a.ts AS opened, expires, seller, category, "
    "a.extra AS note, b.auction, bidder, price, b.ts, b.extra"
)


def _by_band(*counted: str) -> str:
    filters = ["", *(f" FILTER (WHERE {band})" for band in _BANDS[1:])]
    return ", ".join(f"COUNT({each}){only}" for each in counted for only in filters)


def _bands_of(*names: str) -> str:
    """Weir writes the four as an array."""
    return " ".join(f"{name}Counts_{band}" for name in names for band in range(4))


def _tumbling(table: str, time: str = "ts") -> str:
    return f"TABLE(TUMBLE(TABLE {table}, DESCRIPTOR({time}), INTERVAL '10' SECOND))"


_STATISTICS = _by_band("*", "DISTINCT bidder", "DISTINCT auction")

QUERIES = {
    "q0": Query(
        _SHORT,
        f"bid: {_SHORT}",
        "SELECT auction, bidder, price, ts, extra FROM bid",
        is_bounded=True,
    ),
    "q1": Query(
        "auction bidder euros dateTime extra",
        f"bid: {_SHORT}",
        "SELECT auction, bidder, 0.908 * price, ts, extra FROM bid",
        is_bounded=True,
    ),
    "q2": Query(
        "auction price",
        "bid: auction price",
        "SELECT auction, price FROM bid WHERE MOD(auction, 123) = 0",
        is_bounded=True,
    ),
    "q3": Query(
        "name city state id",
        "person: id name city state; auction: id seller category",
        """SELECT p.name, p.city, p.state, a.id FROM auction a JOIN person p ON a.seller = p.id
        WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA')""",
    ),
    "q4": Query(
        "category average",
        "auction: id category dateTime expires; bid: auction price dateTime",
        f"""SELECT category, FLOOR(AVG(highest)) FROM
        (SELECT category, MAX(price) AS highest FROM {_VALID} GROUP BY a.id, category)
        GROUP BY category""",
        key="category",
    ),
    "q5": Query(
        "auction bids",
        "bid: auction dateTime",
        """SELECT auction, COUNT(*) AS bids FROM bid, range(5) AS back(steps)
        GROUP BY auction, epoch_ms(ts) // 2000 - steps
        QUALIFY bids = MAX(bids) OVER (PARTITION BY epoch_ms(ts) // 2000 - steps)""",
        """WITH counts AS (SELECT auction, COUNT(*) AS bids, window_start, window_end
          FROM TABLE(HOP(TABLE bid, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
          GROUP BY auction, window_start, window_end)
        SELECT auction, bids FROM counts c JOIN (SELECT MAX(bids) AS most, window_start, window_end
          FROM counts GROUP BY window_start, window_end) m
        ON c.window_start = m.window_start AND c.window_end = m.window_end AND bids >= most""",
        needs_watermarks=True,
        is_bounded=True,
    ),
    "q6": Query(
        "seller average",
        "",
        f"""SELECT seller,
          FLOOR(AVG(price) OVER (PARTITION BY seller ORDER BY ts, id ROWS 9 PRECEDING))
        FROM (SELECT id, seller, price, b.ts FROM {_VALID}
          QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY price DESC, b.ts) = 1)""",
        "",
        key="the auction",
    ),
    "q7": Query(
        _SHORT,
        f"bid: {_SHORT}",
        """SELECT auction, bidder, price, ts, extra FROM bid JOIN (SELECT MAX(price) AS highest,
          time_bucket(INTERVAL 10 SECOND, ts) AS opens FROM bid GROUP BY opens)
        ON price = highest AND ts BETWEEN opens AND opens + INTERVAL 10 SECOND""",
        f"""SELECT auction, bidder, price, ts, extra FROM bid JOIN (SELECT MAX(price) AS highest,
          window_start, window_end FROM {_tumbling("bid")} GROUP BY window_start, window_end) m
        ON price = highest AND ts BETWEEN window_start AND window_end""",
        needs_watermarks=True,
        is_bounded=True,
    ),
    "q8": Query(
        "id name dateTime",
        "person: id name dateTime; auction: seller dateTime",
        """SELECT DISTINCT p.id, name, time_bucket(INTERVAL 10 SECOND, p.ts) FROM person p
        JOIN auction a ON p.id = seller AND epoch_ms(p.ts) // 10000 = epoch_ms(a.ts) // 10000""",
        f"""SELECT id, name, p.window_start FROM (SELECT id, name, window_start, window_end
          FROM {_tumbling("person")} GROUP BY id, name, window_start, window_end) p
        JOIN (SELECT seller, window_start, window_end
          FROM {_tumbling("auction")} GROUP BY seller, window_start, window_end) a
        ON id = seller AND p.window_start = a.window_start AND p.window_end = a.window_end""",
        needs_watermarks=True,
        is_bounded=True,
    ),
    "q9": Query(
        f"{_ITEM} auction bidder price bidTime bidExtra",
        f"auction: {_ITEM}; bid: {_SHORT}",
        f"""SELECT id, itemName, description, initialBid, reserve, opened, expires, seller,
          category, note, auction, bidder, price, ts, extra FROM (SELECT {_WON},
          ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY price DESC, b.ts) AS place FROM {_VALID})
        WHERE place <= 1""",
        key="id",
        settled="id price bidTime",
        choices=f"SELECT {_WON} FROM {_VALID}",
    ),
    "q10": Query(
        f"{_SHORT} bidDay bidMinute",
        f"bid: {_SHORT}",
        f"SELECT auction, bidder, price, ts, extra, {_DAY}, DATE_FORMAT(ts, 'HH:mm') FROM bid",
        needs_watermarks=True,
        is_bounded=True,
    ),
    "q11": Query(
        "bidder bids startTime endTime",
        "bid: bidder dateTime",
        """SELECT bidder, COUNT(*), MIN(ts), MAX(ts) + INTERVAL 10 SECOND FROM
          (SELECT *, SUM(is_first) OVER (PARTITION BY bidder ORDER BY ts) AS number FROM
            (SELECT bidder, ts, (ts - LAG(ts, 1, ts) OVER (PARTITION BY bidder ORDER BY ts)
              > INTERVAL 10 SECOND)::INTEGER AS is_first FROM bid))
        GROUP BY bidder, number""",
        """SELECT bidder, COUNT(*), SESSION_START(ts, INTERVAL '10' SECOND),
          SESSION_END(ts, INTERVAL '10' SECOND)
        FROM bid GROUP BY bidder, SESSION(ts, INTERVAL '10' SECOND)""",
        needs_watermarks=True,
        is_bounded=True,
    ),
    "q12": Query(
        "bidder bids startTime endTime",
        "bid: bidder",
        "SELECT bidder, COUNT(*), NULL, NULL FROM bid GROUP BY bidder",
        f"""WITH clocked AS (SELECT bidder, PROCTIME() AS clock FROM bid)
        SELECT bidder, COUNT(*), window_start, window_end FROM {_tumbling("clocked", "clock")}
        GROUP BY bidder, window_start, window_end""",
        is_bounded=True,
    ),
    "q13": Query(
        "auction bidder price dateTime label",
        "bid: auction bidder price dateTime",
        "SELECT auction, bidder, price, ts, label FROM bid JOIN side ON auction % 10000 = key",
        "SELECT auction, bidder, price, ts, side_label(MOD(auction, 10000)) FROM bid",
        is_bounded=True,
    ),
    "q14": Query(
        "auction bidder euros kind dateTime extra letters",
        f"bid: {_SHORT}",
        """SELECT auction, bidder, 0.908 * price, CASE WHEN HOUR(ts) BETWEEN 8 AND 18 THEN 'dayTime'
          WHEN HOUR(ts) IN (7, 19) THEN 'otherTime' ELSE 'nightTime' END, ts, extra, count_c(extra)
        FROM bid WHERE 0.908 * price > 1000000 AND 0.908 * price < 50000000""",
        is_bounded=True,
    ),
    "q15": Query(
        f"bidDay {_bands_of('bid', 'bidder', 'auction')}",
        "bid: auction bidder price dateTime",
        f"SELECT {_DAY}, {_STATISTICS} FROM bid GROUP BY {_DAY}",
        key="bidDay",
    ),
    "q16": Query(
        f"channel bidDay bidMinute {_bands_of('bid', 'bidder', 'auction')}",
        "bid: auction bidder price channel dateTime",
        f"""SELECT channel, {_DAY}, MAX(DATE_FORMAT(ts, 'HH:mm')), {_STATISTICS}
        FROM bid GROUP BY channel, {_DAY}""",
        key="channel bidDay",
    ),
    "q17": Query(
        f"auction bidDay {_bands_of('bid')} lowest highest average total",
        "bid: auction price dateTime",
        f"""SELECT auction, {_DAY}, {_by_band("*")}, MIN(price), MAX(price), FLOOR(AVG(price)),
          SUM(price) FROM bid GROUP BY auction, {_DAY}""",
        key="auction bidDay",
    ),
    "q18": Query(
        _BID,
        f"bid: {_BID}",
        """SELECT auction, bidder, price, channel, url, ts, extra FROM (SELECT *,
          ROW_NUMBER() OVER (PARTITION BY bidder, auction ORDER BY ts DESC) AS place FROM bid)
        WHERE place <= 1""",
        key="auction bidder",
        settled="auction bidder dateTime",
        choices=_ALL_BIDS,
    ),
    "q19": Query(
        f"{_BID} place",
        f"bid: {_BID}",
        """SELECT auction, bidder, price, channel, url, ts, extra, place FROM (SELECT *,
          ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC) AS place FROM bid)
        WHERE place <= 10""",
        key="auction place",
        settled="auction price place",
        choices=_ALL_BIDS,
    ),
    "q20": Query(
        f"{_BID} itemName description initialBid reserve auctionTime expires seller category "
        "auctionExtra",
        f"auction: {_ITEM}; bid: {_BID}",
        """SELECT b.auction, bidder, price, channel, url, b.ts, b.extra, itemName, description,
          initialBid, reserve, a.ts, expires, seller, category, a.extra
        FROM bid b JOIN auction a ON b.auction = a.id WHERE category = 10""",
    ),
    "q21": Query(
        "auction bidder price channel channelId",
        "bid: auction bidder price channel url",
        """SELECT auction, bidder, price, channel, CASE LOWER(channel) WHEN 'apple' THEN '0'
          WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
          ELSE REGEXP_EXTRACT(url, '(&|^)channel_id=([^&]*)', 2) END
        FROM bid WHERE LOWER(channel) IN ('apple', 'google', 'facebook', 'baidu')
          OR POSITION('&channel_id=' IN '&' || url) > 0""",
        is_bounded=True,
    ),
    "q22": Query(
        "auction bidder price channel dir1 dir2 dir3",
        "bid: auction bidder price channel url",
        """SELECT auction, bidder, price, channel, SPLIT_INDEX(url, '/', 3),
          SPLIT_INDEX(url, '/', 4), SPLIT_INDEX(url, '/', 5) FROM bid""",
        is_bounded=True,
    ),
}
