/* What the engine's stages call of each other. */
#ifndef PWW_STAGES_H
#define PWW_STAGES_H

#include "fixed.h"

/* The power spectrum of one pre-emphasised window; samples[0] is the sample before it.
 * Returns how many bits the signal was shifted right to fill 16-bit arithmetic. */
int pww_power_spectrum(const pww_tables *tables, const int16_t *samples, uint32_t *power);

void pww_network_reset(pww_network *network);
/* Where the front end puts the features of each frame of the next pass. */
int8_t *pww_network_input(pww_network *network, int frame);
void pww_network_run(pww_network *network, const pww_model *model, pww_kernel kernel, int frames,
                     int16_t *logits);

void pww_segments_reset(pww_segments *segments, const pww_scoring *scoring);
/* Returns the likeliest class. */
int pww_segments_update(pww_segments *segments, const pww_model *model, const int16_t *logits);
/* A phone's score so far, if it began at `slot` and has yet to end. */
int32_t pww_segments_partial_score(const pww_segments *segments, int phone, int slot);
/* The most that it could score, however it goes on. */
int32_t pww_segments_ceiling(const pww_segments *segments, const pww_scoring *scoring, int phone,
                             int slot);

/* Moves a phrase's search on to the frame that ends at `now`. True when a peak has stood. */
int pww_search_frame(pww_phrase *phrase, const pww_segments *segments, const pww_scoring *scoring,
                     int64_t now);
/* The best score, with `bonus` for each phone, of unfinished paths longer than `frames`: the
 * phrase's own, or its rivals'. */
int32_t pww_best_partial_score(const pww_phrase *phrase, int rivals, const pww_segments *segments,
                               int64_t frames, int32_t bonus);
/* The fewest frames that are likely until the phrase's next candidate, or `limit` if that is less. */
int32_t pww_frames_to_candidate(const pww_phrase *phrase, const pww_segments *segments,
                                const pww_scoring *scoring, int32_t limit);

void pww_gate_reset(pww_gate *gate);
void pww_gate_update(pww_gate *gate, const pww_tables *tables, const int16_t *samples,
                     const int32_t *log_mel, int64_t frame);
/* Sets the hit's level. True if it stood out from the room. */
int pww_gate_measure(const pww_gate *gate, pww_hit *hit);
/* Lowers the scores of a measured hit that follows other speech with no pause. */
void pww_gate_penalise(const pww_engine *engine, pww_hit *hit);

/* True if a judged candidate has become a detection. Sets `has_work` while any must wait. */
int pww_decide(pww_engine *engine, pww_hit *detection);

#if defined(__x86_64__)
void pww_kernel_avx2(const int8_t *, int, int, const int8_t *, int, int32_t *);
#elif defined(__aarch64__)
void pww_kernel_neon(const int8_t *, int, int, const int8_t *, int, int32_t *);
void pww_kernel_sdot(const int8_t *, int, int, const int8_t *, int, int32_t *);
#endif

enum {
    /* A length reward. Scores only fall as phones are added, and with this for each phone, a
     * longer phrase beats its own beginning when the rest was really said. */
    PWW_PHONE_BONUS = 5 * PWW_ONE,
    PWW_CLOSE = 4 * PWW_ONE, /* a rival this near may yet win */
    PWW_EDGE_FRAMES = 4      /* spans that share no more than this are separate utterances */
};

PWW_INLINE int32_t pww_rank_score(const pww_hit *hit) {
    return hit->score + hit->phones * PWW_PHONE_BONUS;
}

PWW_INLINE int pww_overlap(const pww_hit *a, const pww_hit *b) {
    return a->start < b->end - PWW_EDGE_FRAMES && b->start < a->end - PWW_EDGE_FRAMES;
}

/* The frames from the start of a phone that began at `slot` to the end of the current one. */
PWW_INLINE int pww_frames_since(const pww_segments *segments, int slot) {
    return ((segments->slot - slot) & (PWW_LONGEST_PHONE - 1)) + 1;
}

#endif
