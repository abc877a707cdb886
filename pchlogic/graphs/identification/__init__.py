"""Identification from the diagram alone, whatever the domains: `queries.identify` is the way in."""
