"""Judges a result in narrower number formats, layer by layer, with no tolerance to guess."""
