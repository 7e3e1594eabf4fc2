"""Sources that Vedette reads by itself."""
