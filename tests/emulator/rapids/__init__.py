"""Lets the Python of cuML and of RMM, its memory manager, run without their compiled libraries.

Their wheels are installed without dependencies, which saves 4 GB. The few compiled parts that
gpubench reaches are replaced by the modules here, and using any other is an error.
"""
