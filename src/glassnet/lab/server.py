"""Starting the server."""

import errno
import os
import socket
import threading
import webbrowser
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from glassnet.core.errors import InputError

HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    """Port 0 takes any free one."""
    # Only for a socket that names TCP does asyncio turn off Nagle's algorithm, which would add 40 ms to each answer.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if os.name == "posix":  # so that it can restart at once; on Windows this would share a port that is in use
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((HOST, port))
        listener.listen()
    except OSError as error:
        listener.close()
        why = (
            "is taken, perhaps by another lab"
            if error.errno == errno.EADDRINUSE
            else f"cannot be used: {error.strerror}"
        )
        raise InputError(f"Port {port} {why}. Choose another with --port, or --port 0 for any free one.") from error
    return listener


def address(app: FastAPI, listener: socket.socket) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}/?token={app.state.token}"


def server_for(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(app, log_level="warning", proxy_headers=False, ws="none", timeout_graceful_shutdown=2)
    return uvicorn.Server(config)


def serve(app: FastAPI, listener: socket.socket, *, browser: bool) -> None:
    """Until Ctrl-C."""
    if browser:
        threading.Thread(target=webbrowser.open, args=[address(app, listener)], daemon=True).start()  # it may block
    with suppress(KeyboardInterrupt):
        server_for(app).run([listener])
