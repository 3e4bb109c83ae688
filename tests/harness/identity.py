"""An identity provider whose tokens soon expire, and a client's certificates as Java keeps them."""

import base64
import json
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from kafka_broker import HOST, Security


def unsigned_token(expires: int) -> str:
    # The note gives its Base64 the two letters that differ in a URL.
    claims = {"sub": "weir", "iat": expires - 60, "exp": expires, "note": "???>>>???"}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    return "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)


class IdentityProvider(ThreadingHTTPServer):
    """Grants tokens for the client credentials `LOGIN`, and notes when each expires."""

    LOGIN = ("weir-client", "weir-client-secret")

    def __init__(self, seconds: int, security: Security | None = None) -> None:
        super().__init__((HOST, 0), _Handler)
        if security:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(security.certificate, security.directory / "key.pem")
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if security else ''}://{HOST}:{self.server_port}/token"
        self.settings = {
            "sasl.oauthbearer.token.endpoint.url": self.url,
            "sasl.oauthbearer.client.credentials.client.id": self.LOGIN[0],
            "sasl.oauthbearer.client.credentials.client.secret": self.LOGIN[1],
        }
        self.seconds = seconds
        self.tokens: dict[str, int] = {}
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def grant(self) -> tuple[str, int]:
        expires = int(time.time()) + self.seconds
        self.tokens[unsigned_token(expires)] = expires
        return unsigned_token(expires), expires

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: IdentityProvider

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        login = base64.b64encode(":".join(self.server.LOGIN).encode()).decode()
        is_known = self.headers.get("Authorization") == f"Basic {login}"
        # As some providers do, it takes HTTP/1.1 alone, and writes the lifetime as text.
        if self.request_version != "HTTP/1.1":
            self.send_error(426)
            return
        reply = (
            {"access_token": self.server.grant()[0], "expires_in": str(self.server.seconds)}
            if is_known
            else {"error": "invalid_client"}
        )
        body = json.dumps(reply).encode()
        self.send_response(200 if is_known else 401)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the tests' output quiet."""


def make_stores(security: Security, folder: Path, password: str) -> None:
    """The client's certificate needs its issuer's, and the broker's is not the first trusted."""

    def run(command: str) -> None:
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)

    def join(name: str, *parts: str | Path) -> None:
        (folder / name).write_text("".join((folder / part).read_text() for part in parts))

    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2"
    run(f"{request} -subj /CN=stranger -keyout stranger.key -out stranger.crt")
    root = f"-CA {security.certificate} -CAkey {security.directory}/key.pem"
    run(f"{request} -subj /CN=issuer -keyout issuer.key -out issuer.crt {root}")
    run(f"{request} -subj /CN=weir -keyout own.key -out own.crt -CA issuer.crt -CAkey issuer.key")
    run(f"openssl pkcs8 -topk8 -in own.key -out locked.key -passout pass:{password}")
    join("chain.pem", "own.crt", "issuer.crt")
    join("client.pem", "locked.key", "chain.pem")
    join("trusted.pem", "stranger.crt", security.certificate)
    export = "openssl pkcs12 -export -inkey own.key -in chain.pem"
    run(f"{export} -out client.p12 -passout pass:{password}")
    run(f"{export} -nomac -certpbe AES-256-CBC -out no-mac.p12 -passout pass:{password}")
    only_trusted = "openssl pkcs12 -export -nokeys -in trusted.pem -nomac -certpbe AES-256-CBC"
    run(f"{only_trusted} -out trusted-no-mac.p12 -passout pass:{password}")
    trust = f"keytool -importcert -noprompt -storepass {password}"
    # What keytool writes by default is PKCS12, whatever the file is called.
    run(f"{trust} -alias a -file stranger.crt -keystore trusted.jks")
    run(f"{trust} -alias b -file {security.certificate} -keystore trusted.jks")
    run(f"{trust} -alias b -file {security.certificate} -keystore old.jks -storetype JKS")
