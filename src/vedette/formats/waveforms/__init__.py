"""Recordings of vibration or sound: WAV, MAT, NumPy and table files, and the blocks that devices send."""
