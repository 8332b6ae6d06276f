"""What Airflow loads in each of its processes. The web frameworks are imported only by the web server."""

from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from airflow import __version__ as airflow_version
from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin

TITLE = "Lineage Guard"
ROUTE = "/lineage-guard"


def _flask_view() -> Any:
    from lineage_guard_airflow.airflow2_view import LineageGuardView

    return LineageGuardView()


@cache
def _fastapi_app() -> Callable[..., Any]:
    from lineage_guard_airflow.airflow3_app import create_app

    app: Callable[..., Any] = create_app()
    return app


async def _asgi_app(scope: Any, receive: Any, send: Any) -> None:
    await _fastapi_app()(scope, receive, send)


def _external_views() -> list[dict[str, str]]:
    """Airflow does not put its base URL before these."""
    page = f"{urlsplit(conf.get('api', 'base_url', fallback='') or '').path.rstrip('/')}{ROUTE}/"
    icons = {"icon": f"{page}icon.svg", "icon_dark_mode": f"{page}icon.svg"}
    return [
        # The navigation bar has room for one word.
        {"name": "Lineage", "destination": "nav", "url_route": "lineage-guard", "href": page, **icons},
        {"name": TITLE, "destination": "dag", "url_route": "lineage-guard-dag", "href": f"{page}?dag={{DAG_ID}}"},
    ]


class LineageGuardPlugin(AirflowPlugin):
    name = "lineage_guard"

    # Each version gets only its own attributes: Airflow 3.0 does not start if it finds Flask's without Flask.
    if airflow_version.startswith("2."):
        appbuilder_views = [{"name": TITLE, "category": "Browse", "view": _flask_view}]
    else:
        fastapi_apps = [{"name": TITLE, "url_prefix": ROUTE, "app": _asgi_app}]
        external_views = _external_views()
