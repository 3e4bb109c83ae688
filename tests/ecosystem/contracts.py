"""Fixed answers in the form of Confluent's API, for contexts, rules and deleted references."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from kafka_broker import HOST


def row(**types: str) -> str:
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    return json.dumps({"type": "record", "name": "Row", "fields": fields})


RULES = {"domainRules": [{"name": "hide", "kind": "TRANSFORM", "mode": "WRITEREAD"}]}
ENCRYPTED = {"id": 2, "version": 2, "schema": row(a="int"), "ruleSet": RULES}
ANSWERS = {
    "/schemas/ids/1": {"schema": row(a="int", b="int")},
    "/schemas/ids/1?subject=linked-value": {
        "schema": row(b="Byte", a="int"),
        "references": [{"name": "Byte", "subject": "byte", "version": 1}],
    },
    "/subjects/byte/versions/1?deleted=true": {"schema": '{"type":"fixed","name":"Byte","size":1}'},
    "/schemas/ids/2": ENCRYPTED,
    "/subjects/cards-value": {"id": 3, "version": 1, "schema": row(a="int")},
    "/subjects/cards-value/versions/latest": ENCRYPTED,
}


class Contracts(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__((HOST, 0), _Handler)
        self.url = f"http://{HOST}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status = 200 if self.path in ANSWERS else 404
        body = json.dumps(ANSWERS.get(self.path, {"error_code": 40403})).encode()
        self.send_response(status if self.headers.get("target-sr-cluster") == "c" else 401)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the tests' output quiet."""
