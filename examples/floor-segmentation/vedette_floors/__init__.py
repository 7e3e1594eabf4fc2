"""Finds the floor in colour and depth with SegNet or U-Net, beside Vedette's plane fit."""
