"""What only reads: places, records for an inspector, the weekly summary, insight, and scans of a file."""
