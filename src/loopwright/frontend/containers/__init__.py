"""Types that hold other values: tuples, ranges, slices, iterators and objects on the heap."""
