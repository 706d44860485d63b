# Carrier frames by language. {word} is the probe word, which must be the first word of `opening` only.
# The two frames share what follows the word, so that they differ in the onset alone.
# `lead_in` and `warm_up` are what the onset remedies W1 and W2 say first.
# No native speaker has reviewed these.
en:
  opening: "{word} again."
  inside: "Say {word} again."
  lead_in: "Right,"
  warm_up: "Here is the next one."
de:
  opening: "{word} also."
  inside: "Sage {word} also."
  lead_in: "Also,"
  warm_up: "Hier ist das nächste Wort."
es:
  opening: "{word} otra vez."
  inside: "Diga {word} otra vez."
  lead_in: "Bueno,"
  warm_up: "Aquí está la siguiente."
fr:
  opening: "{word} tout bas."
  inside: "Répétez {word} tout bas."
  lead_in: "Voilà,"
  warm_up: "Voici le mot suivant."
ru:
  opening: "{word} опять."
  inside: "Скажи {word} опять."
  lead_in: "Хорошо,"
  warm_up: "Вот следующее слово."
hi:
  opening: "{word} एक बार।"
  inside: "कहो {word} एक बार।"
  lead_in: "अच्छा,"
  warm_up: "यह अगला शब्द है।"
bn:
  opening: "{word} আবার।"
  inside: "বলো {word} আবার।"
  lead_in: "আচ্ছা,"
  warm_up: "এটি পরের শব্দ।"
