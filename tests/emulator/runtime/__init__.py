"""The C++ that runs a kernel's threads and checks their accesses, and its face in Python."""
