"""Builds the Dash app, and serves it."""

import gc
import sys
import threading

import dash
import pyarrow
from flask import Response, g, send_file

from conatlas.callbacks import job_tray, paging, redraw, routing, search, uploads
from conatlas.callbacks.access import Access, is_loopback
from conatlas.callbacks.faults import log_fault
from conatlas.callbacks.gene import warm_up
from conatlas.callbacks.listening import listen
from conatlas.callbacks.memory import give_back_freed_memory
from conatlas.callbacks.site import Site, problem
from conatlas.components.blocks import Note
from conatlas.components.pages.shell import NAME, document, shell
from conatlas.components.panels import note
from conatlas.components.report import ASSETS, plotly_script
from conatlas.data.errors import InputError
from conatlas.data.store import Store

REACT = "19.2.4"  # Mantine's components draw nothing on Dash's default
HEADERS = {
    # The browser itself refuses any request to another host.
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
FAULT = "Something went wrong in Constraint Atlas, and part of this page may be out of date. Reload it."


def _on_error(error: Exception) -> None:
    if isinstance(error, InputError):
        shown = problem(error)
    else:
        log_fault(error, "a callback")
        shown = Note(FAULT, "error")
    dash.set_props("fault", {"children": note(shown)})
    g.has_fault = True


def create_app(site: Site, access: Access) -> dash.Dash:
    """The dashboard. Its callbacks see the store only as `access` allows each request to."""
    site = site.guarded_by(access.has_token)
    dash._dash_renderer._set_react_version(REACT)
    app = dash.Dash(
        __name__,
        title=NAME,
        update_title="",
        index_string=document(access.prefix),
        assets_folder=str(ASSETS),
        routes_pathname_prefix="/",
        requests_pathname_prefix=f"{access.prefix}/",
        external_scripts=[f"{access.prefix}/plotly.min.js"],
        suppress_callback_exceptions=True,
        on_error=_on_error,
        shared_storage=None,
        enable_mcp=False,
    )
    app.layout = shell()
    app.server.add_url_rule("/plotly.min.js", "plotly", lambda: send_file(plotly_script()))
    access.guard(app.server)

    @app.server.after_request
    def secure(response: Response) -> Response:
        response.headers.update(HEADERS)
        response.cache_control.private = True  # a shared cache must not answer a stranger
        if g.get("has_fault"):
            response.headers["X-Fault"] = "shown"  # assets/connection.js takes the message away with its cause
        return response

    @app.server.teardown_request
    def release(_: BaseException | None) -> None:
        pyarrow.default_memory_pool().release_unused()

    for module in (uploads, routing, paging, search, job_tray):
        module.register(app, site)
    redraw.register(app)
    return app


def serve(store: Store, access: Access, port: int, *, allow_changes: bool) -> None:
    """Print the link, and answer requests until the process is stopped."""
    give_back_freed_memory()
    site = Site(store, writable=allow_changes or not access.shared)
    listener, port = listen(create_app(site, access).server, access, port)
    gc.freeze()  # what the imports made stays, so searches for cycles can pass it by
    threading.Thread(target=site.forget_unused, daemon=True).start()
    threading.Thread(target=warm_up, args=[store], daemon=True).start()
    print(f"{NAME} is at {access.link(port)} (Ctrl+C stops it)")
    if access.public_url:
        print(f"Point the proxy at http://{access.address}:{port}")
    if site.writable:
        print("Whoever has that link sees the stored cohorts, and can change the store.")
    else:
        print("Whoever has that link sees the stored cohorts.")
    if not access.shared:
        print("Without its token, the address shows only the bundled and the published data, and one's own uploads.")
    if not is_loopback(access.host):
        print("Traffic to this port is not encrypted. For patient data, put an HTTPS proxy in front.")
    sys.stdout.flush()
    listener.run()
