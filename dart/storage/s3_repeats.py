"""Fetch whole objects by repeating a request that botocore made, with another key.

botocore spends a quarter of a photograph's scoring time on building each request. Where the
bucket is and how to sign for it stay the same, so they are taken from its first success.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.exceptions import BotoCoreError, ClientError
from botocore.httpsession import URLLib3Session
from botocore.session import Session
from botocore.utils import get_environ_proxies
from urllib3.exceptions import HTTPError

CONNECTIONS = 64
_SECONDS = 5, 15  # to connect, and between bytes


@dataclass
class _Route:
    prefix: str
    region: str
    keys: Credentials  # which renew themselves
    connections: URLLib3Session
    has_worked: bool = False


class Repeats:
    def __init__(self, watched: Session) -> None:
        self._routes: dict[str, _Route | None] = {}
        watched.register("before-parameter-build.s3.GetObject", _note_object)
        watched.register("after-call.s3.GetObject", self._learn)

    def fetch(self, bucket: str, key: str) -> bytes | None:
        """None leaves the object to the full client, which retries and names the cause."""
        if not (key and (route := self._routes.get(bucket))):
            return None
        with suppress(BotoCoreError, ClientError, HTTPError):
            request = AWSRequest("GET", route.prefix + quote(key))
            S3SigV4Auth(route.keys.get_frozen_credentials(), "s3", route.region).add_auth(request)
            answer = route.connections.send(request.prepare())
            if answer.status_code == 200:
                route.has_worked = True
                return answer.content
        if not route.has_worked:  # as for a kind of bucket that is signed for in another way
            self._routes[bucket] = None
        return None

    def _learn(self, http_response: Any, context: dict[str, Any], **_: Any) -> None:
        (bucket, key), url = context[__name__], str(http_response.url)
        if bucket not in self._routes and http_response.status_code == 200 and url.endswith(key):
            settings = Session()
            verify = settings.get_config_variable("ca_bundle") or True
            self._routes[bucket] = _Route(
                url.removesuffix(key),
                context.get("signing", {}).get("region") or context["client_region"],
                settings.get_credentials(),
                URLLib3Session(verify, get_environ_proxies(url), _SECONDS, CONNECTIONS),
            )


def _note_object(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    context[__name__] = params["Bucket"], quote(params["Key"])
