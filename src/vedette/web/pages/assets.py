"""Stylesheets and scripts."""

from pathlib import Path
from typing import Any

from fastapi import Response
from fastapi.staticfiles import StaticFiles
from starlette.middleware.gzip import GZipMiddleware


class _Revalidated(StaticFiles):
    """Left to guess, a browser would keep a script for days after an upgrade."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        reply = super().file_response(*arguments, **options)
        reply.headers["Cache-Control"] = "no-cache"
        return reply


static_files = GZipMiddleware(_Revalidated(directory=Path(__file__).parents[1] / "static"))
