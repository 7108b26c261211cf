"""The pretrained networks that the checks look through."""
