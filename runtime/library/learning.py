"""Parameters and guides."""
