"""What the web frameworks' adapters share. The rest of the package doesn't use it."""
