import esphome.codegen as cg
import esphome.config_validation as cv
from esphome.components import audio, microphone

Recording = cg.esphome_ns.namespace("recording").class_(
    "Recording", microphone.Microphone, cg.Component
)


def _with_limits(config):
    limits = {"channels": 2, "sample_rate": 16000, "bits_per_sample": 16}
    return (
        audio.set_stream_limits(
            **{f"{end}_{name}": value for name, value in limits.items() for end in ("min", "max")}
        )(config)
        or config
    )


CONFIG_SCHEMA = cv.All(
    microphone.MICROPHONE_SCHEMA.extend(
        {cv.GenerateID(): cv.declare_id(Recording), cv.Required("is_ready"): cv.returning_lambda}
    ),
    _with_limits,
)


async def to_code(config):
    var = cg.new_Pvariable(config["id"])
    await cg.register_component(var, config)
    await microphone.register_microphone(var, config)
    cg.add(var.set_is_ready(await cg.process_lambda(config["is_ready"], [], return_type=bool)))
