"""Runs one limiter: python_limiters.py <name> <port> <count> <seconds> <latency in ms>

Each path has a quota of its own.
"""
import asyncio
import logging
import sys
import time

name = sys.argv[1]
port, count, seconds, latency = map(int, sys.argv[2:])
period = {1: "second", 60: "minute"}[seconds]


def answer():
    time.sleep(latency / 1000)
    return "ok"


def serve_wsgi(app):
    from werkzeug.serving import make_server

    logging.disable(logging.WARNING)
    server = make_server("127.0.0.1", port, app, threaded=True)
    print("running on", port, flush=True)
    server.serve_forever()


def run_flask():
    from flask import Flask, request
    from flask_limiter import Limiter

    app = Flask(__name__)
    limits = [f"{count}/{period}"]
    app.limiter = Limiter(lambda: request.path, app=app, default_limits=limits, storage_uri="memory://")
    app.add_url_rule("/<key>", "answer", lambda key: answer())
    serve_wsgi(app)


def run_django():
    global urlpatterns
    from django.conf import settings
    from django.core.wsgi import get_wsgi_application

    settings.configure(
        ROOT_URLCONF=__name__,
        ALLOWED_HOSTS=["127.0.0.1"],
        SECRET_KEY="none",
        REST_FRAMEWORK={"UNAUTHENTICATED_USER": None, "DEFAULT_AUTHENTICATION_CLASSES": []},
    )
    app = get_wsgi_application()
    from django.http import HttpResponse
    from django.urls import path
    from rest_framework.throttling import SimpleRateThrottle
    from rest_framework.views import APIView

    class ByPath(SimpleRateThrottle):
        rate = f"{count}/{period}"

        def get_cache_key(self, request, view):
            return request.path

    class Answer(APIView):
        throttle_classes = [ByPath]

        def get(self, request, key):
            return HttpResponse(answer())

    urlpatterns = [path("<key>", Answer.as_view())]
    serve_wsgi(app)


def run_uvicorn():
    import uvicorn

    async def app(scope, receive, send):
        await asyncio.sleep(latency / 1000)
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"ok"})

    # The connection that it refuses counts towards the limit too.
    uvicorn.run(app, port=port, limit_concurrency=count + 1, lifespan="off", access_log=False)


{"flask": run_flask, "django": run_django, "uvicorn": run_uvicorn}[name]()
