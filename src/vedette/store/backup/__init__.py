"""A data folder as one file: a tar archive that ends with the checksums of its members."""
