"""Questions put to many models or many diagrams, in parallel: `pch cht` and `pch search`."""
