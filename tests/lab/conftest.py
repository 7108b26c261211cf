import threading
from contextlib import contextmanager

import pytest

from glassnet.lab import address, create_app, listen
from glassnet.lab.server import server_for


@pytest.fixture(scope="session")
def serving():
    @contextmanager
    def start(subject=None, app=None):
        with listen(0) as listener:
            server = server_for(app := app or create_app(subject))
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            try:
                yield address(app, listener)
            finally:
                server.should_exit = True
                thread.join()

    return start
