"""`keras.layers`"""

from glassnet.models.layers import *  # noqa: F403
