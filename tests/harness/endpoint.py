"""A process's HTTP endpoint."""

import http.client
import json
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from urllib.parse import urlencode

from harness.formats import MARKER
from harness.waiting import PATIENCE_SECONDS, wait_until
from kafka_broker import HOST, free_port


class Endpoint:
    def __init__(self, token: str | None = None) -> None:
        self.token = token
        self.port = free_port()
        self.address = f"{HOST}:{self.port}"
        self.settings = {"application.server": self.address}

    def get(self, path: str) -> tuple[int, str]:
        with closing(http.client.HTTPConnection(HOST, self.port, PATIENCE_SECONDS)) as connection:
            headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            body = response.read()
        is_answer = path.startswith("/stores/") and response.status == 200
        assert is_answer or MARKER not in body, f"{path} quotes a record or a secret"
        return response.status, body.decode()

    def try_query(self, store: str, **parameters: object) -> dict[str, Any] | None:
        """None if it says to try again."""
        status, body = self.get(f"/stores/{store}?{urlencode(parameters, doseq=True)}")
        if status == 503:
            assert "try again" in body
            return None
        assert status == 200, body
        return dict(json.loads(body))

    def query(self, store: str, **parameters: object) -> dict[str, Any]:
        answers = []

        def is_answered() -> bool:
            answers.append(self.try_query(store, **parameters))
            return answers[-1] is not None

        wait_until(is_answered, f"an answer about {store}")
        return answers[-1] or {}

    def pages(self, store: str, **parameters: object) -> Iterator[list[dict[str, Any]]]:
        while True:
            answer = self.query(store, **parameters)
            yield answer["rows"]
            if "next" not in answer:
                return
            parameters["page"] = answer["next"]

    def metric(self, name: str, **labels: str) -> float:
        """The sum of its series with these labels."""
        series = json.loads(self.get("/status")[1])["metrics"]
        return float(
            sum(
                s["value"]
                for s in series
                if s["name"] == name and labels.items() <= s["labels"].items()
            )
        )
