# Short generated phrases without recordings, with emphasis on chosen letters (experiment=finetune).
_target_: tailtune.training.phrases.Phrases
count: null # by default one for each training example: recipe.updates × recipe.batch_size
words: 3 # per phrase
target_share: 0.75 # of the generated phrases, which have a word with a target letter
text_share: 0.25 # of all phrases, which are lines of intervention.text if that is set
pseudoword_share: 0.7 # of the words with a target letter, which are non-words
vowel_share: 0.5 # of those words, whose neighbors adjoin them with a vowel
seed: 0
