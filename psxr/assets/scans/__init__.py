"""PLY and STL, which scanners and CAD programs write, read through trimesh."""
