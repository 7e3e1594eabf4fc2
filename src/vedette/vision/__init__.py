"""Features and models for pictures. Only what reads video or runs a backbone needs the extra `vision`."""
