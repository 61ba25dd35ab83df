"""Exact image comparison: of files, of folders, and of scenes with their baselines.

Only `golden` imports the renderer. This file imports nothing, because pytest loads it at start.
"""
