"""What a scene holds, how it is read, and where everything is at any moment."""
