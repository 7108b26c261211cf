"""From files and arrays to pixels."""

from glassnet.data.dataset import Dataset
from glassnet.data.images.frame import Frame
from glassnet.data.images.store import ImageStore
from glassnet.data.readers import Data, read_data

__all__ = ["Data", "Dataset", "Frame", "ImageStore", "read_data"]
