"""Stands before the real registry, for what that lacks: GUIDs, log-ins, TLS and outages."""

import base64
import json
import ssl
import threading
import urllib.request
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError

from kafka_broker import HOST, Security


class StandIn(ThreadingHTTPServer):
    """A schema's GUID is its id, as a number."""

    def __init__(
        self, real: str, security: Security | None = None, *, is_mutual: bool = False
    ) -> None:
        super().__init__((HOST, 0), _Handler)
        self.real = real
        self.login = f"{security.username}:{security.password}" if security else None
        self.url = f"{'https' if security else 'http'}://{HOST}:{self.server_port}"
        self.token: str | None = None
        self.is_down = False
        self.requests = 0
        if security:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(security.certificate, security.directory / "key.pem")
            if is_mutual:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(security.certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_GET(self) -> None:
        self.server.requests += 1
        status, body = self._answer(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        self.do_GET()

    def _answer(self, body: bytes) -> tuple[int, bytes]:
        if self.server.is_down:
            return 503, b"<html>down</html>"
        scheme, _, given = self.headers.get("Authorization", "").partition(" ")
        login = base64.b64decode(given).decode() if scheme == "Basic" else ""
        token = given if scheme == "Bearer" else ""
        if self.server.login not in (None, login) or self.server.token not in (None, token):
            return 401, b'{"error_code":401,"message":"Unauthorized"}'
        path = self.path.split("?")[0]
        if path.startswith("/schemas/guids/"):
            path = f"/schemas/ids/{uuid.UUID(path.split('/')[-1]).int}"
        request = urllib.request.Request(
            self.server.real + path, body or None, {"Content-Type": "application/json"}
        )
        try:
            with urllib.request.urlopen(request) as reply:
                answer = json.load(reply)
        except HTTPError as error:
            return error.code, error.read()
        if "id" in answer:
            answer["guid"] = str(uuid.UUID(int=answer["id"]))
        return 200, json.dumps(answer).encode()

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the tests' output quiet."""
