"""`collapses( )` as a formula, `when` and `check generic`."""
