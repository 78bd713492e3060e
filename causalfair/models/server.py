"""Models behind HTTP: the connection, and MLflow's scoring protocol."""

import json
import os
from typing import Any
from urllib.parse import urlsplit

import pandas as pd
import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from causalfair.data.columns import plain
from causalfair.errors import ModelError, suggest
from causalfair.models.base import Categories, Model
from causalfair.models.meter import Meter

#: Our own variable, so that no other service's key goes to a server unless the user names it.
KEY_VARIABLE = "CAUSALFAIR_API_KEY"
_PASSING_FAULTS = (408, 429, 500, 502, 503, 504)


class Connection:
    """Posts JSON to one address. The key is read at each request, and is never kept or shown."""

    def __init__(
        self, url: str, path: str, key_variable: str | None = None, timeout: float = 60, retries: int = 3
    ) -> None:
        """`path` is added to the address unless it ends that way already."""
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise ModelError("The server's address is not valid. Write it as http://HOST:PORT/PATH.")
        if "@" in parts.netloc:
            raise ModelError(f"The server's address holds a password. Put the key in {KEY_VARIABLE} instead.")
        if key_variable is not None and not os.environ.get(key_variable):
            # Not echoed: people pass the key itself here.
            raise ModelError("The variable named by key_variable= (--key-variable) is not set. Export it.")
        if timeout <= 0 or retries < 0:
            raise ModelError("The time-out must be above 0, and the number of retries 0 or more.")
        own = parts.path.rstrip("/")
        parts = parts._replace(path=own if own.endswith(path) else own + path, fragment="")
        self.url, self.shown = parts.geturl(), parts._replace(query="").geturl()
        self.key_variable, self.timeout, self.retries = key_variable or KEY_VARIABLE, timeout, retries
        retry = Retry(
            retries,
            allowed_methods=["POST"],
            status_forcelist=_PASSING_FAULTS,
            backoff_factor=0.5,
            backoff_max=30,
            retry_after_max=60,
            raise_on_status=False,
        )
        self.session = requests.Session()
        self.session.mount(f"{parts.scheme}://", HTTPAdapter(max_retries=retry))

    @property
    def is_free(self) -> bool:
        """Whether the server is on this machine and takes no key, so that nobody charges for it."""
        return urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1") and not self._key()

    def post(self, content: dict[str, Any]) -> Any:
        body = json.dumps(content, default=plain, allow_nan=False)
        try:
            response = self.session.post(
                self.url,
                body,
                headers={"Content-Type": "application/json"},
                auth=self._sign,
                timeout=self.timeout,
                allow_redirects=False,  # people's rows go only to the address that the user gave
            )
        except requests.exceptions.SSLError:
            raise self._error(
                "has a certificate that cannot be verified", "Set REQUESTS_CA_BUNDLE."
            ) from None
        except requests.RequestException:  # its text and its chain may hold the address's query
            raise self._error(
                f"could not be reached, or took over {self.timeout:g} s, in {self.retries + 1} tries",
                "Check that it is running, raise timeout= (--timeout), or lower batch_size= (--batch-size).",
            ) from None
        status = response.status_code
        if status in (401, 403):  # the body may quote a part of the key
            raise self._error(f"refused access ({status})", f"Put a valid key in {self.key_variable}.")
        if 300 <= status < 400:
            raise self._error(f"redirects elsewhere ({status})", "Give the final address.")
        if status != 200:
            cure = (
                "Run again to resume." if status in _PASSING_FAULTS else "Check the address and the columns."
            )
            raise self._error(f"answered {status}: {self._excerpt(response.text)}", cure)
        try:
            return response.json()
        except ValueError:
            raise self._error("did not answer with JSON", "Check the address.") from None

    def _key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if key := self._key():
            if not (key.isascii() and key.isprintable()):
                raise ModelError(f"{self.key_variable} holds characters that no key has. Export it again.")
            request.headers["Authorization"] = f"Bearer {key}"
        return request

    def _excerpt(self, text: str) -> str:
        query = urlsplit(self.url).query
        for secret in filter(None, [self._key(), *(pair.partition("=")[2] for pair in query.split("&"))]):
            text = text.replace(secret, "***")
        # MLflow quotes the rows that it was sent, and gives the cause after them.
        cause = text.rpartition("Error: ")[2].replace("\\n", " ")
        return ascii(" ".join(cause.split())[:300])

    def _error(self, what: str, cure: str) -> ModelError:
        return ModelError(f"The server at {self.shown} {what}. {cure}")


class MlflowServer(Model):
    """A server that answers `POST /invocations`, as `mlflow models serve` does."""

    can_try = False

    def __init__(self, url: str, output: str | None = None, **connection: Any) -> None:
        self.connection, self.output = Connection(url, "/invocations", **connection), output
        self.description = f"server at {self.connection.shown}"
        self.meter = Meter(repr(("mlflow", self.connection.url, output)))
        if self.connection.is_free:
            self.meter.default_budget = None

    def answer(self, inputs: pd.DataFrame, categories: Categories) -> Any:
        cells = inputs.astype(object).where(inputs.notna(), None).to_numpy().tolist()
        reply = self.connection.post({"dataframe_split": {"columns": list(inputs.columns), "data": cells}})
        predictions = reply.get("predictions") if isinstance(reply, dict) else None
        if not isinstance(predictions, list | dict):
            raise ModelError(
                f"The {self.description} did not answer with MLflow's {{'predictions': [...]}}. "
                "For another protocol, give a function that calls the server."
            )
        table = pd.DataFrame(predictions)
        if self.output is None:
            return table
        fields = {str(name): name for name in table.columns}
        if self.output not in fields:
            raise ModelError(f"The server's answers have no {self.output!r}. {suggest(self.output, fields)}")
        return pd.DataFrame(table[fields[self.output]].tolist())
