"""Reaching a component's KBEngine module, and a real HTTP server to call."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from entity_projects import thing

EVERY_COMPONENT = ["logger", "dbmgr", "interfaces", "baseapp", "cellapp", "loginapp", "bots"]
WITH_ACCOUNT = {
    **thing(cell="    pass"),
    "scripts/entities.xml": "<root><Thing/><Account hasClient='true'/></root>",
    "scripts/entity_defs/Account.def": "<root/>",
    "scripts/base/Account.py": "import KBEngine\nclass Account(KBEngine.Proxy): pass",
    "scripts/bots/Account.py": "import KBEngine\nclass Account(KBEngine.Entity): pass",
}


def module(host, component="baseapp"):
    return host.components[component].KBEngine


def script(host, name, component="baseapp"):
    return host.components[component].call(host.components[component].scripts.import_module, name)


@contextlib.contextmanager
def http_server(answer):
    """`answer(request)` gives (status, headers, body). The request has .path, .headers and .body."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self)
            with contextlib.suppress(OSError):
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

        def handle_error(self, *arguments):
            pass  # Clients that time out hang up.

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
