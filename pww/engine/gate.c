/* The energy gate: a phrase must rise above the room's own noise, however quiet both are.
 * It looks at a few ranges of pitch apart, so that a loud hum does not mask a voice. */
#include "stages.h"

enum {
    GROUP_BANDS = PWW_BANDS / PWW_GATE_GROUPS,
    DECIBEL = 85,
    LEAST_RISE = 3 * DECIBEL,
    FLOOR_CLIMB = 4, /* each frame: 2.4 dB a second */
    FULL_SCALE = 30 * PWW_ONE,
    /* The rings run ahead of the search, so only this much of them is sure to reach a hit. */
    KEPT_FRAMES = PWW_GATE_FRAMES * 3 / 4,
    /* Of the frames before a phrase, this many of speech earn the whole penalty. Speech that is
     * much fainter is someone else's, such as a television's. */
    PAUSE_FRAMES = 25,
    SPEECH_FRAMES = 4,
    FAINTER = 10 * DECIBEL
};

void pww_gate_reset(pww_gate *gate) { __builtin_memset(gate, 0, sizeof *gate); }

/* Without any DC offset, which is no sound. */
PWW_VECTORISED int32_t pww_frame_level(const pww_tables *tables, const int16_t *samples) {
    int32_t sum = 0;
    uint64_t squares = 0;
    for (int n = 0; n < PWW_FRAME; n++) {
        sum += samples[n];
        squares += (uint32_t)(samples[n] * samples[n]);
    }
    uint64_t spread = squares * PWW_FRAME - (uint64_t)((int64_t)sum * sum);
    return pww_log2(tables, spread | 1) - pww_log2(tables, PWW_FRAME * PWW_FRAME) - FULL_SCALE;
}

PWW_VECTORISED void pww_gate_update(pww_gate *gate, const pww_tables *tables,
                                    const int16_t *samples, const int32_t *log_mel, int64_t frame) {
    int32_t rise = 0;
    for (int group = 0; group < PWW_GATE_GROUPS; group++) {
        int32_t sum = 0, *smoothed = gate->smoothed + group, *floor = gate->floor + group;
        for (int band = 0; band < GROUP_BANDS; band++) sum += log_mel[group * GROUP_BANDS + band];
        if (!*smoothed) *floor = sum; /* the first window is partly silence, so this errs low */
        *smoothed = *smoothed ? *smoothed + ((sum - *smoothed) >> 2) : sum;
        *floor = pww_min(*floor + FLOOR_CLIMB * GROUP_BANDS, *smoothed);
        rise = pww_max(rise, *smoothed - *floor);
    }
    gate->rise[frame & (PWW_GATE_FRAMES - 1)] = (int16_t)(rise / GROUP_BANDS);
    gate->level[frame & (PWW_GATE_FRAMES - 1)] = (int16_t)pww_frame_level(tables, samples);
}

int pww_gate_measure(const pww_gate *gate, pww_hit *hit) {
    int32_t rise = 0;
    hit->level = -2 * FULL_SCALE;
    for (int back = 1; back <= KEPT_FRAMES && back <= hit->end - hit->start; back++) {
        int slot = (int)((hit->end - back) & (PWW_GATE_FRAMES - 1));
        rise = pww_max(rise, gate->rise[slot]);
        hit->level = pww_max(hit->level, gate->level[slot]);
    }
    return rise >= LEAST_RISE;
}

/* People pause before a wake phrase, while most of its look-alikes lie within sentences. */
void pww_gate_penalise(const pww_engine *engine, pww_hit *hit) {
    int32_t speech = 0;
    /* The last frame before it may be its own first sound. */
    for (int64_t frame = hit->start - PAUSE_FRAMES - 1; frame < hit->start - 1; frame++) {
        if (frame < engine->first_frame || frame < hit->end - KEPT_FRAMES) continue;
        int64_t row = frame + engine->model->delay_frames;
        speech += engine->best_class[row & (PWW_GATE_FRAMES - 1)] &&
                  engine->gate.level[frame & (PWW_GATE_FRAMES - 1)] > hit->level - FAINTER;
    }
    int32_t whole = engine->model->scoring->mid_speech_penalty;
    hit->penalty = whole * pww_min(speech, SPEECH_FRAMES) / SPEECH_FRAMES;
    hit->score = hit->engine_score -= hit->penalty;
}
