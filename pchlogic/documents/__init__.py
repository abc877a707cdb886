"""From files to questions and back: .pch text, data tables, graphs and networks."""
