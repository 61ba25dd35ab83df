"""Files to meshes, textures and clips."""
