"""Parts of strategies that several families draw."""
