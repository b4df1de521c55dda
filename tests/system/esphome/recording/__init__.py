"""A microphone for ESPHome's `host` platform, which has none, that plays a recording.

ESPHome's own `microphone` and its MicrophoneSource are used as they are. They need `audio`, whose
ESP-IDF parts are switched off here, and two headers of esp-audio-libs, which are stood in for.
"""

import esphome.codegen as cg
import esphome.config_validation as cv
from esphome.components import audio

CONFIG_SCHEMA = cv.Schema({})

audio.AUTO_LOAD, audio.CONFIG_SCHEMA, audio.to_code = [], CONFIG_SCHEMA, None


async def to_code(config):
    cg.add_build_flag(f"-I{__path__[0]}")
