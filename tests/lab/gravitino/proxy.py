"""The proxy's HTTP server."""

import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from .access import OAuth
from .faults import Fault
from .messages import Request, Response
from .service import answer


class Proxy(ThreadingHTTPServer):
    """Serves on loopback, in a thread, for the length of a `with` block."""

    def __init__(self, port: int = 0, oauth: OAuth | None = None) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.uri = f"http://127.0.0.1:{self.server_port}/iceberg"
        self.oauth = oauth
        self.requests: list[Request] = []
        self.faults: list[Fault] = []
        self.lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def inject(self, fault: Fault) -> Fault:
        self.faults.append(fault)
        return fault

    def respond(self, request: Request) -> Response | None:
        with self.lock:
            self.requests.append(request)
            striking = [fault for fault in self.faults if fault.strikes(request)]
        handle = partial(answer, request, self.oauth)
        return striking[0].apply(handle) if striking else handle()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = self.server.respond(Request(self.command, self.path, self.headers, body))
        if response is None:
            self.close_connection = True
            return
        kind, content = response.encode()
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        if response.status not in {204, 304}:
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve  # noqa: N815
