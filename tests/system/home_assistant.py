"""Runs in Home Assistant's environment: adds a Wyoming service, and plays audio to Assist.

Usage: python home_assistant.py FOLDER < PLAN > REPORT, both in JSON. The plan has `flows`, each
a config flow's source and data, `wake_word`, and `recordings`, which are files of raw samples.
"""

import asyncio
import json
import logging
import sys
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.helpers.service_info.hassio import HassioServiceInfo
from homeassistant.helpers.service_info.zeroconf import ZeroconfServiceInfo
from homeassistant.setup import async_setup_component

CHUNK_BYTES = 320


class StageEndedError(Exception):
    pass


async def start(folder):
    """Without the front end or any discovery, and never started, so it opens no port."""
    hass = core.HomeAssistant(folder)
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    for domain in ("homeassistant", "wyoming"):
        assert await async_setup_component(hass, domain, {}), domain
    return hass


async def add(hass, source, data):
    if source == "hassio":
        data = HassioServiceInfo(data, name="pwwd", slug="pwwd", uuid="0" * 32)
    elif source == "zeroconf":
        address, kind = ip_address(data["host"]), "_wyoming._tcp.local."
        data = ZeroconfServiceInfo(
            ip_address=address,
            ip_addresses=[address],
            port=data["port"],
            hostname="pwwd.local.",
            type=kind,
            name=f"pwwd.{kind}",
            properties={},
        )
    flows = hass.config_entries.flow
    result = await flows.async_init("wyoming", context={"source": source}, data=data)
    if result["type"] == "form":
        result = await flows.async_configure(result["flow_id"], {})
    await hass.async_block_till_done()
    return result.get("reason", result["type"])


async def play(hass, path):
    """What Assist's wake-word stage reports, or its error."""
    from homeassistant.components import assist_pipeline as assist
    from homeassistant.components import stt

    events = {}

    def take(event):
        events[event.type] = event.data
        if event.type == "wake_word-end":
            raise StageEndedError  # Whatever its `end_stage`, Assist would go on to transcribe.

    async def chunks():
        audio = await asyncio.to_thread(Path(path).read_bytes)
        for at in range(0, len(audio), CHUNK_BYTES):
            yield audio[at : at + CHUNK_BYTES]
            await asyncio.sleep(0.01)

    with suppress(StageEndedError):
        await assist.async_pipeline_from_audio_stream(
            hass,
            context=core.Context(),
            event_callback=take,
            stt_metadata=stt.SpeechMetadata("en", "wav", "pcm", 16, 16000, 1),
            stt_stream=chunks(),
            start_stage=assist.PipelineStage.WAKE_WORD,
            end_stage=assist.PipelineStage.WAKE_WORD,
        )
    return events.get("error") or events["wake_word-end"]["wake_word_output"]


async def main(folder, plan):
    hass = await start(folder)
    from homeassistant.components import assist_pipeline, wake_word

    try:
        flows = [await add(hass, *flow) for flow in plan["flows"]]
        (entry,) = hass.config_entries.async_entries("wyoming")
        entity = wake_word.async_get_wake_word_detection_entity(hass, "wake_word.pwwd")
        await assist_pipeline.async_update_pipeline(
            hass,
            assist_pipeline.async_get_pipeline(hass),
            stt_engine="unused",  # Assist wants one named, though no run here reaches it.
            stt_language="en",
            wake_word_entity=entity.entity_id,
            wake_word_id=plan["wake_word"],
        )
        return {
            "flows": flows,
            "host": entry.data["host"],
            "wake_words": {word.id: word.name for word in await entity.get_supported_wake_words()},
            "heard": [await play(hass, path) for path in plan["recordings"]],
        }
    finally:
        await hass.async_stop(force=True)


if __name__ == "__main__":
    logging.basicConfig()
    json.dump(asyncio.run(main(sys.argv[1], json.load(sys.stdin))), sys.stdout)
