"""What a model computes from shapes becomes constant, and cuts of one tensor become one."""
