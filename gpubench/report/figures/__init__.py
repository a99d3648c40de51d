"""Figures as functions of a results DataFrame. What varies in it decides what is drawn."""
