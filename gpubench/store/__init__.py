"""Run directories: writing, reading, migrating and exporting them."""
