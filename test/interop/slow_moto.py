"""Serves moto on 127.0.0.1.

Its arguments are a port, the seconds by which each request is delayed, and a file in which to list the requests.
"""

import json
import sys
import threading
import time

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

port, delay, requests = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3]
LISTED = ["REQUEST_METHOD", "PATH_INFO", "QUERY_STRING", "HTTP_AUTHORIZATION", "HTTP_X_AMZ_TARGET"]
moto = DomainDispatcherApplication(create_backend_app)
# moto checks a write's condition and then writes, where AWS does both at once.
one_at_a_time = threading.Lock()


def slowly(environ, start_response):
    time.sleep(delay)
    with one_at_a_time:
        with open(requests, "a") as listing:
            print(json.dumps({name: environ.get(name, "") for name in LISTED}), file=listing)
        return moto(environ, start_response)


make_server("127.0.0.1", port, slowly, threaded=True).serve_forever()
