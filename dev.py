#!/usr/bin/env python3
"""Set up what is needed under .venvs, then do one thing. Only Python itself has to be installed.

    python3 dev.py demo        build the example project and show its findings
    python3 dev.py airflow     run Airflow on loopback, with the example and the plugin
    python3 dev.py test        lint, and run the tests; --extra adds slow variants
    python3 dev.py fast        the same, without the tests that run Airflow, dbt, a browser or an installer
    python3 dev.py lint        run ruff, mypy and import-linter, and tsc and Biome on the page's scripts
    python3 dev.py bench       time `check` beside dbt-bouncer and Airflow, the dbt macro, and the report and its page
    python3 dev.py screenshot  renew docs/plugin.png
    python3 dev.py pin         renew requirements/constraints-*.txt

Further arguments go to pytest, to the first benchmark, or for `airflow` to example_project/run_airflow.py.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENVS = ROOT / ".venvs"
REQUIREMENTS = ROOT / "requirements"
UV = VENVS / "uv/bin/uv"
OTHER_VERSIONS = ("airflow2", "dbt17", "dbt112", "tpc")
PLANTED_IN_THE_EXAMPLE = {
    "undeclared-cross-team-read",
    "hidden-ref",
    "unguarded-external",
    "order-only-edge",
    "unknown-lineage",
}


def run(*command: object, check: bool = True, capture: bool = False) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=ROOT, text=True, stdout=subprocess.PIPE if capture else None)
    if check and done.returncode:
        sys.exit(f"FAILED: {' '.join(words)}")
    return done


def say(message: str) -> None:
    print(f"==> {message}", flush=True)


def install_uv() -> None:
    if not UV.exists():
        say("Installing uv")
        venv.create(VENVS / "uv", with_pip=True, symlinks=True)
        run(VENVS / "uv/bin/python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv")
    # uv does not read pip's configuration, where a company's mirror would be named.
    configured = run(VENVS / "uv/bin/python", "-m", "pip", "config", "list", capture=True).stdout.splitlines()
    for key, _, value in (line.partition("=") for line in configured):
        if key.endswith(".index-url"):
            os.environ.setdefault("UV_DEFAULT_INDEX", value.strip("'"))


def environment(name: str, *arguments: object, python: str = sys.executable) -> Path:
    """An environment's bin folder. Nothing is installed again until the requirements change."""
    folder = VENVS / name
    inputs = [ROOT / "pyproject.toml", *sorted(REQUIREMENTS.iterdir())]
    wanted = hashlib.sha256(repr((arguments, [path.read_bytes() for path in inputs])).encode()).hexdigest()
    stamp = folder / f"installed-{wanted[:16]}"
    if not stamp.exists():
        say(f"Setting up .venvs/{name}")
        run(UV, "venv", "--quiet", "--allow-existing", "--python", python, folder)
        run(UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", folder, *arguments)
        stamp.touch()
    return folder / "bin"


def activate_main(requirements: str) -> Path:
    pins = REQUIREMENTS / "constraints-main.txt"
    programs = environment("main", "--editable", ".", "-r", REQUIREMENTS / requirements, "-c", pins)
    os.environ["PATH"] = os.pathsep.join([str(programs), os.environ["PATH"], str(UV.parent)])
    # Where PYTHONDONTWRITEBYTECODE is set, each process would otherwise compile the whole package again.
    run("python", "-m", "compileall", "-q", "dbt_lineage_guard", "airflow_plugin")
    return programs


def demo(_arguments: list[str]) -> None:
    activate_main("demo.txt")
    say("Building the example's warehouse with dbt")
    run("python", "example_project/build.py")
    say("lineage-guard -C example_project check")
    status = run("lineage-guard", "-C", "example_project", "check", check=False).returncode
    report = run("lineage-guard", "-C", "example_project", "check", "--format", "json", check=False, capture=True)
    if status != 1 or {finding["rule"] for finding in json.loads(report.stdout)["findings"]} != PLANTED_IN_THE_EXAMPLE:
        sys.exit("\nTHE DEMO FAILED: check did not report exactly the gaps that are planted in the example.")
    print("\nThe demo worked: the findings above are the gaps that are planted in the example.")
    print("Try your own repository: .venvs/main/bin/lineage-guard -C PATH check --airflow-python ITS_PYTHON")


def airflow(arguments: list[str]) -> None:
    python = activate_main("demo.txt") / "python"
    # It takes this process's place, so that it alone gets Ctrl-C and can stop Airflow in good order.
    os.execv(python, [python, ROOT / "example_project/run_airflow.py", *arguments])


def lint(_arguments: list[str]) -> None:
    activate_main("test.txt")
    for command in ("ruff check .", "ruff format --check .", "mypy", "lint-imports"):
        say(command)
        run(*command.split())
    lint_page()


def lint_page() -> None:
    programs = node_tools()
    for program, *arguments in (("tsc", "--project", "tsconfig.json"), ("biome", "ci", "--error-on-warnings")):
        say(" ".join([program, *arguments]))
        run(programs / program, *arguments)


def node_tools() -> Path:
    """The folder with the programs of package.json. Nothing is installed again until that file changes."""
    for program, package in (("node", "nodejs"), ("npm", "npm")):
        if not shutil.which(program):
            install_with_apt(package, "Checking the page's scripts needs Node.js 18 or later, with npm. Install them.")
    folder, wanted = VENVS / "node", (ROOT / "package.json").read_bytes()
    stamp = folder / f"installed-{hashlib.sha256(wanted).hexdigest()[:16]}"
    if not stamp.exists():
        say("Setting up .venvs/node")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "package.json").write_bytes(wanted)
        # The versions are exact, and a lock file would record the registry that this machine uses.
        options = ("--no-package-lock", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund")
        run("npm", "install", "--prefix", folder, "--loglevel=error", *options)
        stamp.touch()
    return folder / "node_modules/.bin"


def install_with_apt(package: str, otherwise: str) -> None:
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        sys.exit(otherwise)
    say(f"Installing {package}")
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    run("apt-get", "update", "-qq")
    run("apt-get", "install", "-qq", "--yes", "--no-install-recommends", package)


def install_postgres() -> None:
    if not shutil.which("initdb") and not any(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        advice = "Install it, so that initdb is on PATH or in Debian's usual place."
        install_with_apt("postgresql", f"The tests need PostgreSQL's server. {advice}")


def install_chromium() -> None:
    browsers = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    if not any(map(shutil.which, browsers)):
        install_with_apt("chromium", "This needs Chromium or Chrome. Install one, or name its program in $CHROMIUM.")


def test(arguments: list[str]) -> None:
    lint([])
    install_postgres()
    install_chromium()
    # Neither Airflow 2 nor dbt 1.7 runs on Python 3.13.
    older = sys.executable if sys.version_info < (3, 13) else ">=3.10,<3.13"
    for name in OTHER_VERSIONS:
        environment(
            name, "-r", REQUIREMENTS / f"{name}.txt", "-c", REQUIREMENTS / f"constraints-{name}.txt", python=older
        )
    run("pytest", "--numprocesses", "auto", "--dist", "loadfile", *arguments)


def fast(arguments: list[str]) -> None:
    lint([])
    run("pytest", "--numprocesses", "auto", "--dist", "loadfile", "-m", "not slow", *arguments)


def bench(arguments: list[str]) -> None:
    activate_main("test.txt")
    peer = environment("bouncer", "dbt-bouncer==4.3.*")
    # Like the peer, ours and Airflow get environments of their own. Among the tests' packages, both start more slowly.
    pins = ("-c", REQUIREMENTS / "constraints-main.txt")
    ours, plain = environment("command", "--editable", ".", *pins), environment("airflow3", "apache-airflow", *pins)
    tools = ("--command", ours / "lineage-guard", "--airflow-python", plain / "python")
    run("python", "benchmarks/compare.py", *tools, "--bouncer", peer / "dbt-bouncer", *arguments)
    run("python", "benchmarks/estate.py", *tools)
    run("python", "benchmarks/macro.py")
    install_chromium()
    run("python", "-m", "benchmarks.page")


def screenshot(_arguments: list[str]) -> None:
    activate_main("test.txt")
    install_chromium()
    run("python", "-m", "docs.screenshot")


def pin(_arguments: list[str]) -> None:
    compile_to = (
        UV,
        "pip",
        "compile",
        "--quiet",
        "--upgrade",
        "--no-header",
        "--no-annotate",
        "--universal",
        "--python-version",
        "3.10",
        "-o",
    )
    run(*compile_to, REQUIREMENTS / "constraints-main.txt", "pyproject.toml", REQUIREMENTS / "test.txt")
    for name in OTHER_VERSIONS:
        run(*compile_to, REQUIREMENTS / f"constraints-{name}.txt", REQUIREMENTS / f"{name}.txt")


def main() -> None:
    actions = {action.__name__: action for action in (demo, airflow, test, fast, lint, bench, screenshot, pin)}
    if len(sys.argv) < 2 or sys.argv[1] not in actions:
        sys.exit(__doc__)
    os.environ.update(DO_NOT_TRACK="1", DBT_SEND_ANONYMOUS_USAGE_STATS="false", SCARF_ANALYTICS="false")
    os.environ["AIRFLOW__COSMOS__ENABLE_TELEMETRY"] = "False"
    install_uv()
    actions[sys.argv[1]](sys.argv[2:])


if __name__ == "__main__":
    main()
