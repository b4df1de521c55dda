/* Acoustic scores of every phone over every segment that ends now, once for all phrases.
 *
 * A phone's score is a mean over its frames, so a long vowel cannot cover for a missing
 * consonant. */
#include "stages.h"

enum {
    SLOTS = PWW_LONGEST_PHONE,
    LEAST_LOG = -20 * PWW_ONE,
    /* Frame sums are kept in 64ths of a bit, so that a ring's worth of them fits 16 bits. */
    SUM_SCALE = 4,
    MEAN_SHIFT = 13, /* from there, times a Q15 reciprocal, to 256ths */
    LEAST_SUM_TERM = -1023,
    LEAST_INSERTIONS = -12000
};

typedef struct {
    int16_t frame[PWW_CLASSES], insertion[PWW_CLASSES], spike[PWW_CLASSES];
    uint8_t evident[PWW_CLASSES];
} frame_terms;

void pww_segments_reset(pww_segments *segments, const pww_scoring *scoring) {
    __builtin_memset(segments, 0, sizeof *segments);
    /* Twice over and backwards, so that any rotation of the ring is one contiguous read. */
    for (int i = 0; i < 2 * SLOTS; i++) {
        int frames = (-i & (SLOTS - 1)) + 1;
        segments->reciprocal[i] = (int16_t)(32767 / frames);
        segments->duration_score[i] = scoring->duration_score[frames - 1];
    }
}

/* log2(2^a + 2^b), to a tenth of a bit. */
PWW_INLINE int16_t log_add(int16_t a, int16_t b) {
    int16_t high = a > b ? a : b, low = a > b ? b : a;
    int16_t near = (int16_t)(4 * PWW_ONE + low - high);
    near = (int16_t)((near > 0 ? near : 0) >> 3);
    return (int16_t)(high + ((int16_t)(near * near) >> 6));
}

PWW_INLINE int32_t weighted(int32_t weight, int32_t log_probability) {
    return (weight * pww_clamp(log_probability, LEAST_LOG, 0)) >> 8;
}

PWW_INLINE int32_t log_sigmoid(int16_t logit) {
    int16_t bounded = (int16_t)pww_clamp(logit, LEAST_LOG, -LEAST_LOG);
    return bounded - log_add(bounded, 0);
}

/* Log softmax, where a phone may stand in for another at a penalty. Returns the best's. */
PWW_INLINE int32_t log_softmax(const pww_model *model, const int16_t *logits, int16_t *out) {
    int32_t best = -32768, total = 0;
    for (int c = 0; c < PWW_CLASSES; c++) best = pww_max(best, logits[c]);
    for (int c = 0; c < PWW_CLASSES; c++) {
        int32_t below = pww_min(best - logits[c], 15 * PWW_ONE);
        total += model->tables->exp2[below & 255] >> (below >> 8);
    }
    int32_t spread = pww_log2(model->tables, (uint32_t)total | 1) - 14 * PWW_ONE;
    for (int c = 0; c < PWW_CLASSES; c++) {
        int32_t logit = logits[c];
        for (int i = 0; i < PWW_SUBSTITUTES; i++) {
            int32_t other = logits[model->scoring->substitute[c][i]];
            logit = pww_max(logit, other - model->scoring->substitution_penalty[c][i]);
        }
        out[c] = (int16_t)pww_clamp(logit - best - spread, LEAST_LOG, 0);
    }
    return -spread;
}

PWW_INLINE void read_frame(const pww_model *model, const int16_t *logits, frame_terms *terms) {
    const pww_scoring *scoring = model->scoring;
    int16_t sounding[PWW_CLASSES], named[PWW_CLASSES];
    int32_t evident = log_softmax(model, logits, sounding) - scoring->evidence_margin;
    log_softmax(model, logits + PWW_SPIKE_HEAD, named);
    for (int c = 0; c < PWW_CLASSES; c++) {
        int16_t no_other = log_add(named[c], named[0]);
        int32_t frame = weighted(scoring->frame_weight, sounding[c]) >> 2;
        terms->frame[c] = (int16_t)pww_max(frame, LEAST_SUM_TERM);
        terms->insertion[c] = (int16_t)(weighted(scoring->insertion_weight, no_other) +
                                        weighted(scoring->mismatch_weight, sounding[c]));
        terms->spike[c] = (int16_t)(named[c] - no_other);
        terms->evident[c] = sounding[c] >= evident;
    }
    terms->insertion[0] = (int16_t)weighted(scoring->pause_weight, sounding[0]);
}

PWW_INLINE int16_t at_least(int16_t x, int16_t low) { return x > low ? x : low; }
PWW_INLINE int16_t at_most(int16_t x, int16_t high) { return x < high ? x : high; }

PWW_INLINE int32_t with_knee(int32_t score, int16_t knee, int16_t slope) {
    return score + ((pww_min(score - knee, 0) * slope) >> 8);
}

/* The rings are 16 bits wide, so that a vector holds many slots. */
PWW_INLINE void extend_phones(pww_segments *restrict e, const pww_scoring *restrict scoring,
                              const frame_terms *restrict terms) {
    int16_t reciprocal[SLOTS], duration[SLOTS], old[SLOTS];
    int16_t spike_weight = scoring->spike_weight;
    int16_t knee = scoring->knee, knee_slope = scoring->knee_slope;
    int16_t least = scoring->least_phone_score;
    for (int s = 0; s < SLOTS; s++) {
        reciprocal[s] = e->reciprocal[SLOTS - e->slot + s];
        duration[s] = e->duration_score[SLOTS - e->slot + s];
        old[s] = s == e->slot ? 0 : -1;
    }
    for (int c = 0; c < PWW_CLASSES; c++) {
        int16_t frame = terms->frame[c], insertion = terms->insertion[c], spike = terms->spike[c];
        uint8_t evident = terms->evident[c];
#pragma GCC unroll 1
        for (int s = 0; s < SLOTS; s++) {
            int16_t frames = (int16_t)((e->frame_sum[c][s] & old[s]) + frame);
            int16_t insertions = (int16_t)((e->insertion_sum[c][s] & old[s]) + insertion);
            int16_t named = old[s] ? at_most(log_add(e->spike[c][s], spike), 0) : spike;
            e->frame_sum[c][s] = frames;
            e->insertion_sum[c][s] = insertions = at_least(insertions, LEAST_INSERTIONS);
            e->spike[c][s] = named;
            e->evident_frames[c][s] = (uint8_t)((e->evident_frames[c][s] & old[s]) + evident);

            /* Not as the high half of a 16-bit product: GCC 12 vectorises that as unsigned. */
            int32_t score = ((frames * reciprocal[s]) >> MEAN_SHIFT) +
                            ((named * spike_weight) >> 8) + insertions;
            int32_t bent = with_knee(score, knee, knee_slope) + duration[s];
            int dead = (score < least) | (duration[s] == PWW_DEAD);
            e->score[c][s] = (int16_t)(dead ? PWW_DEAD : bent);
        }
    }
    /* A pause has no length of its own, and costs only what is not silence. */
    for (int s = 0; s < SLOTS; s++)
        e->score[0][s] =
            e->insertion_sum[0][s] < least ? (int16_t)PWW_DEAD : e->insertion_sum[0][s];
}

PWW_VECTORISED int pww_segments_update(pww_segments *segments, const pww_model *model,
                                       const int16_t *logits) {
    const pww_scoring *scoring = model->scoring;
    frame_terms terms;
    read_frame(model, logits, &terms);
    segments->slot = (segments->slot + 1) & (SLOTS - 1);
    extend_phones(segments, scoring, &terms);
    segments->word_start = weighted(scoring->start_weight, log_sigmoid(logits[PWW_WORD_START]));
    segments->word_end = weighted(scoring->end_weight, log_sigmoid(logits[PWW_WORD_END]));

    int32_t likeliest = -32768 * 64;
    for (int c = 0; c < PWW_CLASSES; c++) likeliest = pww_max(likeliest, logits[c] * 64 + (63 - c));
    likeliest = 63 - (likeliest & 63);
    segments->silent_frames = likeliest ? 0 : pww_min(segments->silent_frames + 1, SLOTS);
    return likeliest;
}

int32_t pww_segments_partial_score(const pww_segments *segments, int phone, int slot) {
    int32_t sum = phone ? segments->frame_sum[phone][slot] * SUM_SCALE : 0;
    return sum / pww_frames_since(segments, slot) + segments->insertion_sum[phone][slot];
}

/* Of a segment's terms only the insertions are a sum, which later frames cannot raise. */
int32_t pww_segments_ceiling(const pww_segments *segments, const pww_scoring *scoring, int phone,
                             int slot) {
    int32_t score = segments->insertion_sum[phone][slot];
    if (score < scoring->least_phone_score) return PWW_DEAD;
    return phone ? with_knee(score, scoring->knee, scoring->knee_slope) : score;
}
