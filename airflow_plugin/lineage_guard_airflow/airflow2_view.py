"""The routes on Airflow 2."""

import gzip
from typing import Any

from airflow.auth.managers.models.resource_details import DagDetails
from airflow.configuration import conf
from airflow.models.dag import DagModel
from airflow.www.auth import has_access_view
from airflow.www.extensions.init_auth_manager import get_auth_manager
from flask import Response, current_app, redirect, request, url_for
from flask_appbuilder import BaseView, expose

from dbt_lineage_guard.page.document import served_page
from lineage_guard_airflow.plugin import ROUTE, TITLE
from lineage_guard_airflow.serving import ANY_DAG, HEADERS, Viewer, answer_for

_FRAME = """
{% extends base_template %}
{% block page_title %}{{ title }} - {{ appbuilder.app_name }}{% endblock %}
{% block content %}
<style>body { padding-bottom: 0; }</style>
<iframe src="{{ page }}" title="{{ title }}"
        style="display: block; width: 100%; height: calc(100vh - 84px); min-height: 480px; border: 0"></iframe>
{% endblock %}
{% block footer %}{% endblock %}
"""


class LineageGuardView(BaseView):
    route_base = ROUTE
    default_view = "framed"

    @expose("/view")
    @has_access_view()
    def framed(self) -> Any:
        """The page under Airflow's menu, unless Airflow forbids frames."""
        page = url_for(".page")
        if not conf.getboolean("webserver", "x_frame_enabled", fallback=True):
            return redirect(page)
        return self.render_template(current_app.jinja_env.from_string(_FRAME), page=page, title=TITLE)

    @expose("/")
    @has_access_view()
    def page(self) -> Any:
        return Response(served_page(), mimetype="text/html", headers=HEADERS)

    @expose("/report")
    @has_access_view()
    def report(self) -> Any:
        manager = get_auth_manager()
        user = manager.get_user()
        viewer = Viewer(
            manager.get_permitted_dag_ids(methods=["GET"], user=user),
            manager.is_authorized_dag(method="GET", details=DagDetails(id=ANY_DAG), user=user),
            lambda dag: DagModel.get_dagmodel(dag) is not None,
        )
        answer, headers = answer_for(viewer), HEADERS
        # A large project's report is tens of megabytes, and Airflow 2 compresses nothing by itself.
        if request.accept_encodings["gzip"]:
            answer, headers = gzip.compress(answer, compresslevel=3), headers | {"Content-Encoding": "gzip"}
        return Response(answer, mimetype="application/json", headers=headers)
