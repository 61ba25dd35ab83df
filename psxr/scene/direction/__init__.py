"""How a scene's cameras are placed, smoothed, cut and shaken at any moment."""
