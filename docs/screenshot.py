"""Takes docs/plugin.png, in a real Airflow. Run it with `python3 dev.py screenshot`."""

from pathlib import Path

from example_project.run_airflow import USER, running_airflow
from tests.browser import chromium, drawn, log_in, new_page

with (
    running_airflow() as airflow,
    chromium() as browser,
    new_page(browser, viewport={"width": 1440, "height": 960}, device_scale_factor=1.5) as page,
):
    log_in(page, airflow.url, USER, airflow.password)
    page.get_by_role("link", name="Lineage").click()
    plugin = page.frame_locator("iframe")
    assert "load_customers" in drawn(plugin, "Schedule")
    assert "crm.customers" in drawn(plugin, "Data lineage")
    page.mouse.move(900, 950)
    page.screenshot(path=Path(__file__).with_name("plugin.png"), animations="disabled")
