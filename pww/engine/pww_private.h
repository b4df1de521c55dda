/* The engine's structures, for its own sources, the Python binding and generated code. They change
 * from one version to the next: applications use pww.h.
 *
 * The engine trusts the model and the phrases: the Python that builds them checks every size. */
#ifndef PWW_PRIVATE_H
#define PWW_PRIVATE_H

#include "pww.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    PWW_HOP = 160, /* samples; two to a frame */
    PWW_WINDOW = 400,
    PWW_BINS = 256,
    PWW_BANDS = 40,
    PWW_FEATURE_ZERO = 56 /* features run from 0 to 127, in steps of 0.75 dB */
};

/* ---- Front end: samples to log-mel features ---- */

typedef struct {
    int16_t window[PWW_WINDOW];                                     /* Q14 */
    int16_t twiddle_cos[PWW_BINS], twiddle_sin[PWW_BINS];           /* Q15, angle 2 pi k / 512 */
    int16_t grid_twiddle_cos[PWW_BINS], grid_twiddle_sin[PWW_BINS]; /* 2 pi row column / 256 */
    int16_t mel_weight[PWW_BINS];    /* Q8 share of a bin that goes to the band above it */
    int16_t mel_edge[PWW_BANDS + 2]; /* the first bin at or past each corner of the triangles */
    int16_t log2[256];               /* 256 log2(1 + i / 256) */
    int16_t exp2[256];               /* Q14, 2 to the power of -i / 256 */
} pww_tables;

typedef struct {
    int16_t samples[1 + PWW_WINDOW];
    int32_t log_mel[PWW_BANDS]; /* of the latest window, before its mean is removed */
    int32_t mean[PWW_BANDS];    /* with 8 more fractional bits */
} pww_frontend;

void pww_frontend_reset(pww_frontend *frontend);

/* Turns each PWW_HOP samples into PWW_BANDS features. */
void pww_frontend_run(pww_frontend *frontend, const pww_tables *tables, const int16_t *samples,
                      size_t hops, int8_t *features);

/* ---- Network: features to phone logits ---- */

enum {
    PWW_CLASSES = 40, /* silence or blank, then CMUdict's phones */
    /* A row of logits: two heads over the classes, two word boundaries, and padding. */
    PWW_SPIKE_HEAD = 40,
    PWW_WORD_START = 80,
    PWW_WORD_END = 81,
    PWW_LOGITS = 88,
    PWW_LOGIT_LIMIT = 16000,
    PWW_STREAM_LIMIT = 4095,
    /* A fine patch is 4 hops of 8 bands, and a coarse one 2 frames of 3 fine patches. Each kind
     * is taken at every second place up the spectrum, and has the same filters at all of them. */
    PWW_FINE_HOPS = 4,
    PWW_FINE_BANDS = 8,
    PWW_FINE_PLACES = 17,
    PWW_FINE_FILTERS = 16,
    PWW_COARSE_WIDTH = 3,
    PWW_COARSE_PLACES = 8,
    PWW_COARSE_FILTERS = 32,
    PWW_STEM_INPUTS = 256, /* each coarse filter at each place */
    PWW_TAPS = 7,
    PWW_MOST_CHANNELS = 128,
    PWW_MOST_HIDDEN = 192,
    PWW_MOST_BLOCKS = 12,
    PWW_PASS_FRAMES = PWW_BATCH /* C++20 warns of a product of two different enumerations */
};

/* output = round((sum + bias) * multiplier / 2^shift), which cannot overflow 32 bits. */
typedef struct {
    int32_t inputs, outputs, shift;
    const int8_t *weights; /* [output][input], or [tap][channel] if depthwise */
    const int32_t *bias;
    const uint8_t *multiplier;
} pww_layer;

typedef struct {
    pww_layer depthwise, expand, project;
} pww_block;

/* The kernels that this processor can run, slowest first; NULL past the last. 0 is plain C. */
pww_kernel pww_kernel_at(int index, const char **name);

typedef struct {
    int8_t hops[(PWW_FINE_HOPS - 2 + 2 * PWW_BATCH) * PWW_BANDS];
    int8_t fine[2][PWW_FINE_PLACES * PWW_FINE_FILTERS];      /* of this frame and the one before */
    int16_t history[PWW_MOST_BLOCKS][8 * PWW_MOST_CHANNELS]; /* a ring of each block's input */
    uint32_t position;
    int16_t stream[PWW_PASS_FRAMES * PWW_MOST_CHANNELS];
    int32_t sums[PWW_PASS_FRAMES * PWW_MOST_HIDDEN];
    /* Both have room to align and over-read. */
    int8_t patches[PWW_COARSE_PLACES * 2 * PWW_COARSE_WIDTH * PWW_FINE_FILTERS + 32];
    int8_t activations[PWW_PASS_FRAMES * PWW_STEM_INPUTS + 32];
} pww_network;

/* ---- Search: logits to hits ---- */

enum {
    PWW_LONGEST_PHONE = 32, /* frames; also the longest pause between words */
    PWW_LONGEST_HOLD = 20,  /* frames from a peak to its candidate */
    PWW_SUBSTITUTES = 2,
    PWW_DEAD = -32768 /* the score of no path */
};

/* How logits become a phone's score, in bits of 0 or less. Weights are in 256ths. */
typedef struct {
    int16_t frame_weight;     /* on the mean log probability that the phone is sounding */
    int16_t mismatch_weight;  /* on the sum of the same, so that a long mismatch costs more */
    int16_t spike_weight;     /* on the log probability that the spike head names it */
    int16_t insertion_weight; /* on the log probability that it names no other */
    int16_t pause_weight, start_weight, end_weight;
    int16_t knee, knee_slope; /* below the knee, a phone's score falls faster or slower */
    int16_t least_phone_score;
    int16_t fast_speech_penalty; /* for each frame that the mean phone lacks of 100 ms */
    int16_t mid_speech_penalty;  /* if speech nearly as loud came just before the phrase */
    int16_t evidence_margin;     /* a frame is evidence for the phones this near its best */
    int16_t hold_frames;         /* a peak must stand this long */
    int16_t duration_score[PWW_LONGEST_PHONE]; /* from one frame up; PWW_DEAD forbids */
    int16_t substitute[PWW_CLASSES][PWW_SUBSTITUTES],
        substitution_penalty[PWW_CLASSES][PWW_SUBSTITUTES];
} pww_scoring;

/* What each phone would score if it ended now. Rows are rings, by the frame where it began. */
typedef struct {
    int16_t frame_sum[PWW_CLASSES][PWW_LONGEST_PHONE];
    int16_t insertion_sum[PWW_CLASSES][PWW_LONGEST_PHONE];
    int16_t spike[PWW_CLASSES][PWW_LONGEST_PHONE];
    int16_t score[PWW_CLASSES][PWW_LONGEST_PHONE];
    uint8_t evident_frames[PWW_CLASSES][PWW_LONGEST_PHONE];
    int16_t reciprocal[2 * PWW_LONGEST_PHONE], duration_score[2 * PWW_LONGEST_PHONE];
    int32_t word_start, word_end;
    int32_t silent_frames; /* how many of the latest, in a row, were likeliest to be silence */
    int32_t slot; /* of the current frame */
} pww_segments;

enum {
    PWW_NORMAL_PHONE = 5, /* frames: a phrase that is said on purpose is seldom faster */
    PWW_BRISK_PHONE = 4,  /* frames: hardly any is faster */
    PWW_EDGE_PHONES = 2   /* a phrase's start and end cost about as much as this many */
};

/* One step of a pronunciation. A phrase lists its pronunciations one after another. */
typedef struct {
    uint8_t phone;    /* a class; 0 is a pause between words, which may be skipped */
    uint8_t last;     /* of its pronunciation */
    uint8_t is_faint; /* so its word needs no evidence of it */
    int16_t penalty;  /* taken off that pronunciation's score */
} pww_step;

/* The best paths into one step, in rings like those of the segments. */
typedef struct {
    int16_t score[PWW_LONGEST_PHONE];
    uint16_t frames[PWW_LONGEST_PHONE];
    int16_t evidence_balance[PWW_LONGEST_PHONE]; /* the word's evidence less what it needs */
    int32_t live_frames;                         /* until every path in the ring has gone */
} pww_paths;

/* What to listen for: one phrase. */
typedef struct {
    const pww_step *steps;
    int32_t step_count;
    int32_t own_steps; /* the rest are its rivals: what else might be said, such as its opposite */
    int32_t beam;      /* paths below this are dropped; no higher than `propose` */
    int32_t propose;   /* a peak of this or more is a candidate */
    int32_t threshold; /* a candidate of this or more may be a detection */
    int32_t refractory_frames;
    int32_t least_frames_per_phone, most_frames_per_phone; /* over the whole phrase */
    int32_t evidence_ratio; /* in 16ths: how much of the first and last words must be evident */
    int32_t awaits_pause;   /* a peak waits while speech goes on, for a judge to hear the rest */
} pww_search;

/* A search in progress. Set the first two fields, then call pww_phrase_reset. */
typedef struct {
    pww_search search;
    pww_paths *paths;   /* one for each step */
    int32_t best_score; /* the caller may lower this to PWW_DEAD at any time */
    int32_t last_score;
    pww_hit peak, judged;
    pww_hit rival; /* the best of the latest utterance */
    int32_t peak_age;
    int32_t backoff_frames; /* until its false candidates are forgotten */
    uint8_t has_peak, is_candidate, is_waiting;
    int64_t quiet_until;
} pww_phrase;

/* ---- Energy gate ---- */

enum { PWW_GATE_GROUPS = 4, PWW_GATE_FRAMES = 256 };

typedef struct {
    int32_t smoothed[PWW_GATE_GROUPS], floor[PWW_GATE_GROUPS];
    int16_t level[PWW_GATE_FRAMES], rise[PWW_GATE_FRAMES]; /* rings, by frame */
} pww_gate;

/* Log2 of the power of PWW_FRAME samples, against full scale. */
int32_t pww_frame_level(const pww_tables *tables, const int16_t *samples);

/* ---- The engine ---- */

typedef struct {
    const pww_tables *tables;
    const pww_scoring *scoring;
    int32_t delay_frames; /* each row of logits describes the audio this long before it */
    int32_t block_count;
    pww_layer fine, coarse, stem;
    pww_block blocks[PWW_MOST_BLOCKS];
    pww_layer requantise, head; /* `requantise` has no weights: it scales the stream to 7 bits */
} pww_model;

struct pww_config {
    const pww_model *model;
    const pww_search *searches;
    int32_t phrase_count;
    uint8_t use_gate;
};

struct pww_engine {
    /* The caller may change these between a pww_next that returned PWW_DONE and the next feed. */
    pww_phrase *phrases;
    int32_t phrase_count;
    uint8_t use_gate;  /* on after pww_start */
    uint8_t use_judge; /* off after pww_start; see pww_judge */

    const pww_model *model;
    pww_kernel kernel;
    pww_frontend frontend;
    pww_network network;
    pww_segments segments;
    pww_gate gate;
    int16_t logits[PWW_PASS_FRAMES * PWW_LOGITS]; /* of the latest pass over the weights */
    int64_t frame;                          /* frames searched or skipped so far */
    int64_t first_frame;                    /* the first since the latest gap */
    int64_t last_detection_end;
    uint8_t best_class[PWW_GATE_FRAMES]; /* a ring, by frame, of the likeliest class */

    const int16_t *next_samples, *next_logits;
    size_t samples_left, logits_left; /* in frames */
    uint8_t has_work;                 /* some phrase has a candidate, or one that is waiting */
};

/* What pww_state_size gives, as a constant. The buffer holds these in order, after aligning. */
#define PWW_STATE_BYTES(phrases, steps)                                                            \
    (7 + sizeof(pww_engine) + (phrases) * sizeof(pww_phrase) + (steps) * sizeof(pww_paths))

/* Begins a stream with phrases that the caller has laid out, and resets them. */
void pww_start(pww_engine *engine, const pww_model *model, pww_kernel kernel, pww_phrase *phrases,
               int phrase_count);

/* For a phrase that joins a running engine. */
void pww_phrase_reset(pww_phrase *phrase);

/* As pww_feed, with logits from elsewhere, for the search alone. Turn the gate off. */
void pww_feed_logits(pww_engine *engine, const int16_t *logits, size_t frames);

/* With `use_judge`, each candidate is an event, and counts only once it is handed back here with
 * its `score` set, before the next pww_next. */
void pww_judge(pww_engine *engine, const pww_hit *candidate);
/* Marks that candidate as false. While false ones come often, the phrase's next
 * ones must score more than `propose`. */
void pww_dismiss(pww_engine *engine, const pww_hit *candidate);
/* How much more. */
int32_t pww_backoff(const pww_phrase *phrase);

#ifdef __cplusplus
}
#endif
#endif
