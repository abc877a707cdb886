"""An exact logic checker for Pearl's Causal Hierarchy."""
