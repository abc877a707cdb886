"""From a theory and a goal to systems of signs: `search.Search` is the way in."""
