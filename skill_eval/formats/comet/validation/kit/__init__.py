"""What validation scripts import. It is copied into the workspace and runs under the image's own Python.

So it uses the standard library alone, and nothing newer than Python 3.8.
"""
