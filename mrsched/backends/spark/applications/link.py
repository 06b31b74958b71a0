"""Answers the scheduler in Spark's JVM, over loopback. Only who knows the secret is heard."""

import hmac
import json
import secrets
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mrsched.inputs.scenario.masters import LOOPBACK

_SECRET_WAIT_S = 10.0

Message = dict[str, Any]


class _Connection(socketserver.StreamRequestHandler):
    server: "Link"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        expected = f"{self.server.secret}\n".encode()
        with suppress(OSError):  # a silent stranger, or a JVM that was killed
            self.connection.settimeout(_SECRET_WAIT_S)
            if not hmac.compare_digest(self.rfile.readline(len(expected)), expected):
                return
            self.connection.settimeout(None)
            with self.server.in_use:
                while (line := self.rfile.readline()).endswith(b"\n"):
                    answer = self.server.answer(json.loads(line))
                    self.wfile.write(json.dumps(answer).encode() + b"\n")


class Link(socketserver.ThreadingTCPServer):
    """Serves one SparkContext at a time, from threads of its own, until it is closed."""

    daemon_threads = True

    def __init__(self, answer: Callable[[Message], Message]) -> None:
        super().__init__((LOOPBACK, 0), _Connection)
        self.answer, self.secret = answer, secrets.token_hex(32)
        self.in_use = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def address(self) -> str:
        """The port and the secret, as the JVM takes them."""
        return f"{self.server_address[1]} {self.secret}"

    def close(self) -> None:
        """Stop listening, and wait a little for the last that the JVM has to say."""
        self.shutdown()
        self.server_close()
        if self.in_use.acquire(timeout=_SECRET_WAIT_S):
            self.in_use.release()
