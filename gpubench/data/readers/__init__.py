"""Readers: each turns one way of storing data into `Examples`."""
