"""Feature selectors and univariate feature scores."""
