"""Work that no run needs: dead, repeated or constant nodes, and decided control flow."""
