"""Timings beside the peers. Each topic is a module with `run() -> Iterator[Row]`."""
