"""From files and arrays to pixels."""

from glassnet.data.dataset import Dataset
from glassnet.data.decoded import Decoded
from glassnet.data.frame import Frame
from glassnet.data.reading import Data, read_data

__all__ = ["Data", "Dataset", "Decoded", "Frame", "read_data"]
