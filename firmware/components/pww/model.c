/* The one place that includes the generated model, so that it is stored once, and its self-test. */
#include "pww_esp.h"

#include "model_int8.h"
#include "self_test_data.h"

const char pww_exported_model_id[] = MODEL_ID;

/* zlib's CRC-32, without its first and last inversion, over little-endian values. */
static uint32_t add_to_crc(uint32_t crc, const int16_t *values, int count) {
    for (int i = 0; i < count; i++) {
        crc ^= (uint16_t)values[i];
        for (int bit = 0; bit < 16; bit++) crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320u : 0);
    }
    return crc;
}

static void restart(pww_engine *engine) {
    uint8_t use_gate = engine->use_gate;
    pww_start(engine, engine->model, engine->kernel, engine->phrases, engine->phrase_count);
    engine->use_gate = use_gate;
}

bool pww_self_test(pww_engine *engine) {
    const int16_t *samples = self_test_samples;
    int left = (int)(sizeof self_test_samples / sizeof *samples) / PWW_FRAME;
    uint32_t crc = UINT32_MAX;
    restart(engine);
    /* Passes grow from one frame to the most, since a kernel may be right for only some sizes. */
    for (int pass = 0; left; pass++) {
        int frames = pass % PWW_BATCH + 1 < left ? pass % PWW_BATCH + 1 : left;
        pww_feed(engine, samples, (size_t)frames);
        for (pww_hit ignored; pww_next(engine, &ignored);) continue;
        crc = add_to_crc(crc, engine->logits, frames * PWW_LOGITS);
        samples += frames * PWW_FRAME;
        left -= frames;
    }
    restart(engine);
    return ~crc == SELF_TEST_CHECKSUM;
}
