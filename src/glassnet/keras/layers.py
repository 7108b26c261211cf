"""`keras.layers`"""

from glassnet.layers import *  # noqa: F403
