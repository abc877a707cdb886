"""A handler for each command, which chooses the engines and gives the checked answer; `dispatch` calls it."""
