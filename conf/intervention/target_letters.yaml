# The letters and text that experiment=finetune emphasizes, and its acceptance test.
name: target_letters
letters: []
audit: null # the run directory of task=letters; with no letters and no recordings either, an audit runs first
text: null # a file of your own training lines, such as names
sentences: 32 # on which the voice is compared before and after training
gate: true
