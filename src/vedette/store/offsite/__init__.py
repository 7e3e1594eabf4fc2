"""A data folder in an S3 store, encrypted and kept up to date. docs/offsite.md has the format."""
