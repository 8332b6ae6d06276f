"""Requests to Airflow's REST API. No message holds a token, a password, or anything that the server sent."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3 import exceptions

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.programs import Progress

TOKEN, USER, PASSWORD = (f"LINEAGE_GUARD_AIRFLOW_{name}" for name in ("TOKEN", "USER", "PASSWORD"))
_ATTEMPTS, _LONGEST_PAUSE = 4, 60
_BUSY = {429: "too many requests", 502: "bad gateway", 503: "unavailable", 504: "gateway timeout"}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_GAVE_UP = f"{_ATTEMPTS} times running. Nothing was changed; try again later."


class _ShortPauses(urllib3.Retry):
    """A server may ask for a pause of hours."""

    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), _LONGEST_PAUSE)


_RETRY = _ShortPauses(
    total=_ATTEMPTS - 1,
    connect=0,
    other=0,
    allowed_methods=None,
    status_forcelist=_BUSY,
    backoff_factor=1,
    raise_on_status=False,
)


class NotFoundError(InputError):
    pass


@dataclass(frozen=True)
class Login:
    token: str = field(default="", repr=False)
    user: str = ""
    password: str = field(default="", repr=False)

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Login":
        token = environment.get(TOKEN, "").strip().removeprefix("Bearer ")
        if not (token.isascii() and token.isprintable()):
            raise InputError(f"{TOKEN} has a line break or another character that no token has")
        return cls(token, environment.get(USER, ""), environment.get(PASSWORD, ""))


class AirflowApi:
    def __init__(self, url: str, login: Login, timeout: float, progress: Progress) -> None:
        self.url = _checked(url)
        self._login, self._timeout, self._progress = login, timeout, progress
        self._pool = _pool_for(self.url)
        pair = base64.b64encode(f"{login.user}:{login.password}".encode(errors="surrogateescape")).decode()
        self._authorization = f"Bearer {login.token}" if login.token else f"Basic {pair}" if login.user else ""
        self._prefix = "api/v2"
        self.version = ""

    @property
    def is_2(self) -> bool:
        return self._prefix == "api/v1"

    @property
    def sends_secrets_in_the_clear(self) -> bool:
        parts = urlsplit(self.url)
        return bool(self._authorization) and parts.scheme == "http" and parts.hostname not in _LOOPBACK

    def connect(self) -> None:
        """Airflow 2 takes the password with each request. Airflow 3 exchanges it for a token."""
        self._progress(f"Connecting to {self.url}")
        try:
            answer = self.get("version")
        except NotFoundError:
            self._prefix = "api/v1"
            try:
                answer = self.get("version")
            except NotFoundError:
                raise InputError(
                    f"{self.url}: has no REST API of Airflow 2 or 3. Give the address of its UI."
                ) from None
        self.version = str(answer.get("version"))[:40]
        if not self.is_2 and self._login.user and not self._login.token:
            self._authorization = ""
            answer = self._request("auth/token", {"username": self._login.user, "password": self._login.password})
            token = answer.get("access_token")
            if not (isinstance(token, str) and token.isascii() and token.isprintable()):
                raise InputError(f"{self.url}: the login gave no token. Set {TOKEN}.")
            self._authorization = f"Bearer {token}"

    def get(self, path: str, **query: object) -> dict[str, Any]:
        return self._request(f"{self._prefix}/{path}", query=f"?{urlencode(query)}" if query else "")

    def _request(self, path: str, body: Mapping[str, str] | None = None, query: str = "") -> dict[str, Any]:
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        headers |= {"Authorization": self._authorization} if self._authorization else {}
        try:
            # A redirect is not followed, since it could take the login to another host.
            response = self._pool.request(
                "POST" if body else "GET",
                f"{self.url}/{path}{query}",
                body=json.dumps(body) if body else None,
                headers=headers,
                timeout=urllib3.Timeout(total=self._timeout),
                retries=_RETRY,
                redirect=False,
            )
        except exceptions.MaxRetryError as error:
            raise InputError(f"{self.url}: {self._failure(error.reason)}") from None
        except exceptions.HTTPError as error:
            raise InputError(f"{self.url}: {self._failure(error)}") from None
        if response.status in _BUSY:
            raise InputError(f"{self.url}: it answered {response.status} ({_BUSY[response.status]}), {_GAVE_UP}")
        return self._document(response.status, response.data, path)

    def _failure(self, error: Exception | None) -> str:
        if isinstance(error, exceptions.SSLError):
            return f"TLS failed: {error}. SSL_CERT_FILE can name your own authority."
        if isinstance(error, exceptions.ProxyError):
            return "the proxy in HTTP_PROXY or HTTPS_PROXY did not reach it"
        if isinstance(error, exceptions.NewConnectionError):
            cause = getattr(error.__cause__ or error.__context__, "strerror", None) or "no connection"
            return f"cannot be reached: {cause}"
        if isinstance(error, exceptions.ConnectTimeoutError):
            return f"cannot be reached within {self._timeout:g} s (--timeout allows more)"
        if isinstance(error, exceptions.TimeoutError):
            return f"it timed out after {self._timeout:g} s (--timeout allows more), {_GAVE_UP}"
        return f"it broke the connection, {_GAVE_UP}"

    def _document(self, status: int, data: bytes, path: str) -> dict[str, Any]:
        if status in (401, 403):
            raise InputError(f"{self.url}: {self._refusal(status)}")
        if status == 404:
            raise NotFoundError(f"{self.url}: has no {path}")
        if 300 <= status < 400:
            raise InputError(
                f"{self.url}: redirects ({status}), perhaps to https or to a page for signing in. "
                f"Give the final address, and set {TOKEN} if a proxy guards it."
            )
        if status >= 400:
            raise InputError(f"{self.url}: answered {status} to {path}; its log should say why")
        try:
            document = json.loads(data)
        except (ValueError, RecursionError):
            document = None
        if not isinstance(document, dict):
            raise NotFoundError(f"{self.url}: its answer to {path} is not Airflow's JSON")
        return document

    def _refusal(self, status: int) -> str:
        if not (self._login.token or self._login.user):
            return f"needs a login ({status}). Set {TOKEN}, or {USER} and {PASSWORD}."
        advice = f"Check {TOKEN}" if self._login.token else f"Check {USER} and {PASSWORD}"
        backend = (
            " Airflow 2 must have basic_auth in [api] auth_backends." if self.is_2 and not self._login.token else ""
        )
        return f"refused the login ({status}). {advice}; the user must be able to read DAG runs and tasks.{backend}"


def _checked(url: str) -> str:
    """The address is not repeated in an error, since a mistyped one may hold a password."""
    try:
        parts = urlsplit(url.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        is_valid = False
    if "@" in url or "?" in url:
        raise InputError(f"the address must hold no login and no query. Set {TOKEN}, or {USER} and {PASSWORD}.")
    if not is_valid:
        raise InputError("the address must be that of Airflow's UI, as in https://airflow.example.com")
    path = parts.path.rstrip("/").removesuffix("/home").removesuffix("/api/v1").removesuffix("/api/v2")
    return f"{parts.scheme}://{parts.netloc}{path}"


def _pool_for(url: str) -> urllib3.PoolManager:
    parts = urlsplit(url)
    proxy = getproxies().get(parts.scheme)
    if not proxy or parts.hostname in _LOOPBACK or proxy_bypass(parts.netloc):
        return urllib3.PoolManager()
    try:
        address = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
        headers = urllib3.make_headers(proxy_basic_auth=unquote(address.auth)) if address.auth else None
        return urllib3.ProxyManager(address._replace(auth=None).url, proxy_headers=headers)
    except exceptions.HTTPError:
        raise InputError("HTTP_PROXY or HTTPS_PROXY is not the address of an HTTP proxy") from None
