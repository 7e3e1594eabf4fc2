"""Records of who talked to whom on a network: Argus and Zeek files, and NetFlow datagrams.

cells -> files -> records; netflow writes a Zeek log
"""
