"""Posed geometry to packets: cull, transform, reject, subdivide, light, fog and sort."""
