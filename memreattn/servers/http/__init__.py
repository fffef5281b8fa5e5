"""The HTTP interface."""

from memreattn.servers.http.access import Access, read_keys
from memreattn.servers.http.app import create_app
from memreattn.servers.http.listening import listen, run, url_of

__all__ = ["Access", "create_app", "listen", "read_keys", "run", "url_of"]
