"""The lab: a local web app in which every number comes from the library."""

from glassnet.core.errors import extra

for needed in ("fastapi", "uvicorn"):
    extra(needed, "lab", "The page in the browser")

from glassnet.lab.app import create_app, create_labelling_app
from glassnet.lab.server import address, listen, serve
from glassnet.lab.subjects import Subject

__all__ = ["Subject", "address", "create_app", "create_labelling_app", "listen", "serve"]
