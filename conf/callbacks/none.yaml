# No callbacks; the baseline in a sweep such as -m callbacks=none,early_stopping.
{}
