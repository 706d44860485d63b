# Give each listed letter a new symbol, which replaces the letter in a set number of utterances.
name: second_spelling
letters: [b, d, f, g, k, l, m, "n", p, s, t, v] # divided equally among the counts
counts: [0, 10, 40, 160] # training utterances that contain a symbol, for each arm (group of letters)
symbols: [] # one per letter; empty uses code points from U+E000
