"""Several operators that spell out one become that operator."""
