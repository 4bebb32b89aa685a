"""Derives what the seed families store."""
