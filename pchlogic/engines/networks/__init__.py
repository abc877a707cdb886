"""Values and bounds by elimination, where data fix each variable's table as a Bayesian network does."""
