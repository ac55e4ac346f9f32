"""The Relief family. Each variant is a neighbour weighting rule on the shared search engine."""
