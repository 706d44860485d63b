# Multilingual wav2vec2 with espeak phone labels, or any transformers CTC phone model.
w2v2p:
  _target_: tailtune.rulers.w2v2p.CtcRuler
  source: facebook/wav2vec2-lv-60-espeak-cv-ft # Hub name or directory
