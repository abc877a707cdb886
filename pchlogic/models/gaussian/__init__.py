"""Linear-Gaussian models and theories, as rational functions of their coefficients and covariances."""
