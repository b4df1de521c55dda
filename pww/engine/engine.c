/* Front end -> network -> segment scores -> Viterbi -> gate -> judge -> decider. */
#include "stages.h"

static void forget_audio(pww_engine *engine) {
    pww_frontend_reset(&engine->frontend);
    pww_network_reset(&engine->network);
    pww_segments_reset(&engine->segments, engine->model->scoring);
    pww_gate_reset(&engine->gate);
    engine->samples_left = engine->logits_left = engine->has_work = 0;
    engine->first_frame = engine->frame;
}

void pww_start(pww_engine *engine, const pww_model *model, pww_kernel kernel, pww_phrase *phrases,
               int phrase_count) {
    __builtin_memset(engine, 0, sizeof *engine);
    engine->model = model;
    engine->kernel = kernel;
    engine->phrases = phrases;
    engine->phrase_count = phrase_count;
    engine->use_gate = 1;
    forget_audio(engine);
    for (int i = 0; i < phrase_count; i++) pww_phrase_reset(phrases + i);
}

size_t pww_state_size(const pww_config *config) {
    size_t steps = 0;
    for (int i = 0; i < config->phrase_count; i++) steps += (size_t)config->searches[i].step_count;
    return PWW_STATE_BYTES((size_t)config->phrase_count, steps);
}

pww_engine *pww_init(void *buffer, size_t size, const pww_config *config, pww_kernel kernel) {
    if (!buffer || size < pww_state_size(config)) return NULL;
    pww_engine *engine = (void *)((char *)buffer + (-(uintptr_t)buffer & 7));
    pww_phrase *phrases = (void *)(engine + 1);
    pww_paths *paths = (void *)(phrases + config->phrase_count);
    __builtin_memset(buffer, 0, pww_state_size(config));
    for (int i = 0; i < config->phrase_count; i++) {
        phrases[i].search = config->searches[i];
        phrases[i].paths = paths;
        paths += config->searches[i].step_count;
    }
    pww_start(engine, config->model, kernel, phrases, config->phrase_count);
    engine->use_gate = config->use_gate;
    return engine;
}

void pww_skip(pww_engine *engine, uint32_t frames) {
    engine->frame += frames;
    forget_audio(engine);
    for (int i = 0; i < engine->phrase_count; i++) {
        int64_t quiet_until = engine->phrases[i].quiet_until;
        pww_phrase_reset(engine->phrases + i);
        engine->phrases[i].quiet_until = quiet_until;
    }
}

void pww_feed(pww_engine *engine, const int16_t *samples, size_t frames) {
    engine->next_samples = samples;
    engine->samples_left = frames;
}

void pww_feed_logits(pww_engine *engine, const int16_t *logits, size_t frames) {
    engine->next_logits = logits;
    engine->logits_left = frames;
}

static void run_batch(pww_engine *engine) {
    const pww_tables *tables = engine->model->tables;
    int frames = engine->samples_left < PWW_BATCH ? (int)engine->samples_left : PWW_BATCH;
    for (int i = 0; i < frames; i++, engine->next_samples += PWW_FRAME, engine->samples_left--) {
        pww_frontend_run(&engine->frontend, tables, engine->next_samples, PWW_FRAME / PWW_HOP,
                         pww_network_input(&engine->network, i));
        pww_gate_update(&engine->gate, tables, engine->next_samples, engine->frontend.log_mel,
                        engine->frame + i);
    }
    pww_network_run(&engine->network, engine->model, engine->kernel, frames, engine->logits);
    pww_feed_logits(engine, engine->logits, (size_t)frames);
}

static void search_frame(pww_engine *engine) {
    const pww_model *model = engine->model;
    int likeliest = pww_segments_update(&engine->segments, model, engine->next_logits);
    engine->best_class[engine->frame++ & (PWW_GATE_FRAMES - 1)] = (uint8_t)likeliest;
    engine->next_logits += PWW_LOGITS;
    engine->logits_left--;
    for (int i = 0; i < engine->phrase_count; i++)
        if (pww_search_frame(engine->phrases + i, &engine->segments, model->scoring,
                             engine->frame - model->delay_frames))
            engine->phrases[i].is_candidate = engine->has_work = 1;
}

static int next_candidate(pww_engine *engine, pww_hit *candidate) {
    for (int i = 0; i < engine->phrase_count; i++) {
        pww_phrase *phrase = engine->phrases + i;
        if (!phrase->is_candidate) continue;
        phrase->is_candidate = 0;
        *candidate = phrase->peak;
        candidate->phrase = i;
        if (candidate->start < engine->first_frame) candidate->start = engine->first_frame;
        int stood_out = pww_gate_measure(&engine->gate, candidate);
        pww_gate_penalise(engine, candidate);
        if (candidate->score < phrase->search.propose + pww_backoff(phrase)) continue;
        if (candidate->end > engine->first_frame && (stood_out || !engine->use_gate)) return 1;
    }
    return 0;
}

pww_event pww_next(pww_engine *engine, pww_hit *hit) {
    for (;;) {
        if (engine->has_work) {
            while (next_candidate(engine, hit)) {
                if (engine->use_judge) return PWW_CANDIDATE;
                pww_judge(engine, hit);
            }
            if (pww_decide(engine, hit)) return PWW_DETECTION;
        }
        if (!engine->logits_left) {
            if (!engine->samples_left) return PWW_DONE;
            run_batch(engine);
        }
        search_frame(engine);
    }
}

int32_t pww_frames_to_detection(const pww_engine *engine) {
    int32_t frames = engine->has_work ? 1 : PWW_SAMPLE_RATE / PWW_FRAME;
    for (int i = 0; i < engine->phrase_count && frames > 1; i++)
        frames = pww_frames_to_candidate(engine->phrases + i, &engine->segments,
                                         engine->model->scoring, frames);
    return frames;
}

int32_t pww_recent_level(const pww_engine *engine, int frames) {
    int64_t start = engine->frame - frames;
    pww_hit span = {.start = start < engine->first_frame ? engine->first_frame : start,
                    .end = engine->frame};
    pww_gate_measure(&engine->gate, &span);
    return span.level;
}

int pww_take_best_score(pww_engine *engine, int phrase, int32_t *best, int32_t *threshold) {
    *threshold = engine->phrases[phrase].search.threshold;
    *best = engine->phrases[phrase].best_score;
    engine->phrases[phrase].best_score = PWW_DEAD;
    return *best > PWW_DEAD;
}
