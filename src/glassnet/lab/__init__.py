"""The lab: a local web app in which every number comes from the library."""

from glassnet.lab.app import create_app, create_labelling_app
from glassnet.lab.server import address, listen, serve
from glassnet.lab.subjects import Subject

__all__ = ["Subject", "address", "create_app", "create_labelling_app", "listen", "serve"]
