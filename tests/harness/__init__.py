"""Drives the onceward binary and its clients from outside, on loopback."""
