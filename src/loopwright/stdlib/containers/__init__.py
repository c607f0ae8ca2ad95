"""One model for each type of object on the heap. A new file here is found by itself."""
