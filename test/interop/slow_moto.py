"""Serves moto on 127.0.0.1. Its arguments are a port, and the seconds by which each request is delayed."""

import sys
import threading
import time

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

port, delay = int(sys.argv[1]), float(sys.argv[2])
moto = DomainDispatcherApplication(create_backend_app)
# moto checks a write's condition and then writes, where AWS does both at once.
one_at_a_time = threading.Lock()


def slowly(environ, start_response):
    time.sleep(delay)
    with one_at_a_time:
        return moto(environ, start_response)


make_server("127.0.0.1", port, slowly, threaded=True).serve_forever()
