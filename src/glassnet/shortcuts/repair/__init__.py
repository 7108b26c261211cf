"""The repair: by counterfactual edits, or on new images."""
