"""Hovers, hints, lenses, actions and charts: pure functions of a report, in our own lines and columns."""
