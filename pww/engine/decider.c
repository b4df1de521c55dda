/* Turns judged candidates into detections: one for each utterance, of the phrase that fits best. */
#include "stages.h"

void pww_judge(pww_engine *engine, const pww_hit *candidate) {
    pww_phrase *phrase = engine->phrases + candidate->phrase;
    if (phrase->is_waiting && phrase->judged.score >= candidate->score) return;
    phrase->judged = *candidate;
    phrase->is_waiting = candidate->score >= phrase->search.threshold;
    engine->has_work = 1;
}

/* Music, babble and the remains of an echo sound a little like everything, and each candidate costs
 * a judge's time. So false ones are held near one in BACKOFF_FRAMES, which is what `propose` gives
 * in speech: past the free ones, each adds a bit to it for that long. */
enum { BACKOFF_FRAMES = 1200, FREE_DISMISSALS = 3, MOST_BACKOFF_BITS = 4 };

void pww_dismiss(pww_engine *engine, const pww_hit *candidate) {
    pww_phrase *phrase = engine->phrases + candidate->phrase;
    int32_t most = (FREE_DISMISSALS + MOST_BACKOFF_BITS) * BACKOFF_FRAMES;
    phrase->backoff_frames = pww_min(phrase->backoff_frames + BACKOFF_FRAMES, most);
}

int32_t pww_backoff(const pww_phrase *phrase) {
    int32_t excess = phrase->backoff_frames - FREE_DISMISSALS * BACKOFF_FRAMES;
    return pww_max(excess, 0) * PWW_ONE / BACKOFF_FRAMES;
}

/* A rival that missed its own threshold still counts if it fits better on every measure:
 * a faint "lights on" must not turn them off. */
static int is_beaten_by(const pww_hit *hit, const pww_phrase *rival) {
    const pww_hit *other = &rival->judged;
    return pww_overlap(hit, other) && pww_rank_score(other) > pww_rank_score(hit) &&
           (other->score >= rival->search.threshold ||
            (other->score > hit->score && other->phones >= hit->phones - 1));
}

static int must_wait_for(const pww_hit *hit, const pww_phrase *rival, const pww_engine *engine) {
    int64_t now = engine->frame - engine->model->delay_frames;
    int32_t mark = hit->engine_score + hit->penalty + hit->phones * PWW_PHONE_BONUS - PWW_CLOSE;
    if (rival->has_peak && pww_overlap(hit, &rival->peak)) return 1;
    int64_t frames = now - hit->end + PWW_EDGE_FRAMES;
    return pww_best_partial_score(rival, 0, &engine->segments, frames, PWW_PHONE_BONUS) >= mark;
}

int pww_decide(pww_engine *engine, pww_hit *detection) {
    engine->has_work = 0;
    for (int i = 0; i < engine->phrase_count; i++) {
        pww_phrase *phrase = engine->phrases + i;
        const pww_hit *hit = &phrase->judged;
        if (!phrase->is_waiting) continue;
        int lost = hit->start < engine->last_detection_end - PWW_EDGE_FRAMES, wait = 0;
        for (int j = 0; j < engine->phrase_count && !lost; j++) {
            if (j == i) continue;
            lost = is_beaten_by(hit, engine->phrases + j);
            wait = wait || must_wait_for(hit, engine->phrases + j, engine);
        }
        if (wait && !lost) {
            engine->has_work = 1;
            continue;
        }
        phrase->is_waiting = 0;
        /* Checked last, so that a phrase in its refractory time still keeps its rivals out. */
        if (lost || hit->end < phrase->quiet_until) continue;
        phrase->quiet_until = hit->end + phrase->search.refractory_frames;
        engine->last_detection_end = hit->end;
        engine->has_work = 1;
        *detection = *hit;
        detection->phrase = i;
        return 1;
    }
    return 0;
}
