"""A number from a photo: a dial's needle, a level, or the width of a gap or of a shape."""
