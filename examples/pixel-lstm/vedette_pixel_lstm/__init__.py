"""Learns small black-and-white masks pixel by pixel, draws new ones, and scores how surprising one is."""
