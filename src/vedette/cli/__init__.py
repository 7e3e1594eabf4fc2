"""The command line: parse arguments, call, print. Imports are lazy, to keep `--help` quick."""
