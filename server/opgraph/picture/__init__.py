"""The picture of a graph: one description of its boxes and arrows, which every renderer draws."""
