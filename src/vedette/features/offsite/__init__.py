"""A continuous, encrypted backup in an S3 store."""
