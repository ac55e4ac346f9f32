"""Every public call against its fastest peer, on small, large and edge-case tables."""
