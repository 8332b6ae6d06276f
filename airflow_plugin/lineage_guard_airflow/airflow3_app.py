"""The routes on Airflow 3."""

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.models.dag import DagModel
from fastapi import FastAPI, Response

from dbt_lineage_guard.page.document import icon, served_page
from lineage_guard_airflow.serving import ANY_DAG, HEADERS, Viewer, answer_for


def create_app() -> FastAPI:
    app = FastAPI(openapi_url=None)

    # Before 3.1.1 a frame's own request carries no login, so the page, which holds no data, needs none.
    @app.get("/")
    def page() -> Response:
        return Response(served_page(), media_type="text/html", headers=HEADERS)

    @app.get("/icon.svg")
    def menu_icon() -> Response:
        return Response(icon(), media_type="image/svg+xml")

    @app.get("/report")
    def report(user: GetUserDep) -> Response:
        manager = get_auth_manager()
        viewer = Viewer(
            manager.get_authorized_dag_ids(user=user),
            manager.is_authorized_dag(method="GET", details=DagDetails(id=ANY_DAG), user=user),
            lambda dag: DagModel.get_dagmodel(dag) is not None,
        )
        return Response(answer_for(viewer), media_type="application/json", headers=HEADERS)

    return app
