"""The two networks in floating point, and the loop that trains them."""
