"""Layout changes around a matrix product go, and products of one tensor become one."""
