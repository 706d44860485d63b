import inspect

import lightning

from tailtune import trainer_flags
from tailtune.settings import TrainerConfig


def test_every_lightning_trainer_flag_is_classified():
    flags = {*trainer_flags.RESULT_FLAGS, *trainer_flags.DIAGNOSTIC_FLAGS, *trainer_flags.UNSUPPORTED_FLAGS}
    assert flags == inspect.signature(lightning.Trainer).parameters.keys() - TrainerConfig.model_fields.keys()
