"""Symbols, G2P, letter spans, phone mapping and alignment."""
