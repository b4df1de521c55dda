"""An ESPHome component that listens for typed phrases. It runs in ESPHome's Python, from 3.12."""

import logging

import esphome.codegen as cg
import esphome.config_validation as cv
from esphome import automation
from esphome.components import esp32, microphone, ota
from esphome.const import CONF_ID, CONF_MICROPHONE
from esphome.core import CORE

from . import phrases

DEPENDENCIES = ["microphone"]
DOMAIN = "pww"

WakeWord = cg.esphome_ns.namespace("pww").class_("WakeWord", cg.Component)

_LOGGER = logging.getLogger(__name__)

PHRASE_OPTIONS = {
    cv.Optional("phones"): cv.ensure_list(cv.string_strict),
    cv.Optional("sensitivity"): cv.All(cv.float_, cv.Range(min=0, max=1)),
    cv.Optional("language"): cv.string,
    cv.Optional("refractory"): cv.All(
        cv.positive_time_period_milliseconds, cv.Range(max=cv.TimePeriod(hours=1))
    ),
}
PHRASE_SCHEMA = cv.maybe_simple_value(
    {cv.Required("phrase"): cv.string, **PHRASE_OPTIONS}, key="phrase"
)


def _search_for(options):
    request = phrases.Request(
        options["phrase"],
        tuple(options.get("phones", ())),
        options.get("language", phrases.DEFAULT_LANGUAGE),
        options.get("sensitivity", phrases.DEFAULT_SENSITIVITY),
    )
    try:
        search = phrases.search_for(request)
    except phrases.PhraseError as error:
        raise cv.Invalid(str(error)) from error
    if "refractory" in options:
        search.set_refractory(options["refractory"].total_milliseconds)
    for warning in search.warnings:
        _LOGGER.warning("pww: %s", warning)
    return search


def _validate_phrases(config):
    """The searches are kept beside the config, which ESPHome prints and copies into comments."""
    if "phrases" in config and "phones" in config:
        raise cv.Invalid("phones belong to one phrase: move them under it", ["phones"])
    listed = {("phrases", at): own for at, own in enumerate(config.get("phrases", []))}
    searches = {}
    for path, own in (listed or {("phrase",): {}}).items():
        options = {**config, **own}
        with cv.prepend_path(list(path)):
            if options["phrase"].casefold() in map(str.casefold, searches):
                raise cv.Invalid(f"{options['phrase']!r} is listed twice: keep one")
            searches[options["phrase"]] = _search_for(options)
    if problem := phrases.memory_problem(searches.values()):
        raise cv.Invalid(problem, ["phrases" if listed else "phrase"])
    CORE.data[DOMAIN] = searches
    return config


def _validate_chip(config):
    if CORE.is_host or (CORE.is_esp32 and esp32.get_esp32_variant() == esp32.VARIANT_ESP32S3):
        return config
    raise cv.Invalid("pww needs an ESP32-S3, for its vector instructions")


CONFIG_SCHEMA = cv.All(
    _validate_chip,
    cv.Schema(
        {
            cv.GenerateID(): cv.declare_id(WakeWord),
            cv.Optional(CONF_MICROPHONE, default={}): microphone.microphone_source_schema(),
            cv.Optional("phrase"): cv.string,
            cv.Optional("phrases"): cv.All(cv.ensure_list(PHRASE_SCHEMA), cv.Length(min=1)),
            **PHRASE_OPTIONS,
            cv.Optional("energy_gate", default=True): cv.boolean,
            cv.Optional("stop_after_detection", default=True): cv.boolean,
            cv.Optional("on_wake_word_detected"): automation.validate_automation(single=True),
        }
    ).extend(cv.COMPONENT_SCHEMA),
    cv.has_exactly_one_key("phrase", "phrases"),
    _validate_phrases,
)

FINAL_VALIDATE_SCHEMA = cv.Schema(
    {
        cv.Required(CONF_MICROPHONE): microphone.final_validate_microphone_source_schema(
            DOMAIN, sample_rate=16000
        )
    },
    extra=cv.ALLOW_EXTRA,
)


def FILTER_SOURCE_FILES():
    return ["kernel_esp_dsp.c"] if CORE.is_host else []


async def to_code(config):
    searches = CORE.data[DOMAIN]
    cg.add_global(cg.RawStatement(phrases.to_cpp(searches.values(), config["energy_gate"])))

    var = cg.new_Pvariable(config[CONF_ID])
    await cg.register_component(var, config)
    source = await microphone.microphone_source_to_code(config[CONF_MICROPHONE])
    cg.add(var.set_microphone_source(source))
    cg.add(var.set_stop_after_detection(config["stop_after_detection"]))
    for text in searches:
        cg.add(var.add_name(text))
    if on_detected := config.get("on_wake_word_detected"):
        trigger = var.get_wake_word_detected_trigger()
        await automation.build_automation(trigger, [(cg.std_string, "wake_word")], on_detected)

    ota.request_ota_state_listeners()
    if CORE.is_esp32:
        esp32.add_idf_component(name="espressif/esp-dsp", ref="1.8.2")
        esp32.add_idf_sdkconfig_option("CONFIG_DSP_OPTIMIZED", True)


ACTION_SCHEMA = automation.maybe_simple_id({cv.GenerateID(): cv.use_id(WakeWord)})
automation.register_apply_action("pww.start", ACTION_SCHEMA, automation.ApplyCall("start()"))
automation.register_apply_action("pww.stop", ACTION_SCHEMA, automation.ApplyCall("stop()"))
automation.register_apply_condition("pww.is_running", ACTION_SCHEMA, "is_running()")
