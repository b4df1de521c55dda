/* The pww engine: hears typed phrases in 16 kHz mono audio, 20 ms at a time.
 *
 * Integers only, no heap, no globals. All state is in one buffer of the caller's, so any number of
 * engines can share one model. Every platform and kernel gives the same bits.
 *
 *     size_t size = pww_state_size(config);
 *     pww_engine *engine = pww_init(malloc(size), size, config, pww_best_kernel());
 *     for (;;) {
 *         pww_feed(engine, samples, frames);
 *         while (pww_next(engine, &hit)) act_on(&hit);
 *     }
 */
#ifndef PWW_H
#define PWW_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    PWW_SAMPLE_RATE = 16000,
    PWW_FRAME = 320, /* samples */
    PWW_BATCH = 8,   /* up to this many frames of a feed share one pass over the weights */
    PWW_ONE = 256    /* scores and levels are base-2 logarithms, in 256ths */
};

typedef struct pww_config pww_config; /* a model and phrases, as `pww export` writes them */
typedef struct pww_engine pww_engine;

typedef struct {
    int64_t start, end; /* frames since pww_init; `end` is one past the last */
    int32_t phrase;     /* from 0, in the order of the export */
    int32_t phones;
    int32_t engine_score;
    int32_t score;   /* what the threshold tested; 0 is perfect. The engine's, but on a desktop */
    int32_t level;   /* log power of the loudest frame; a full-scale square wave is 0 */
    int32_t penalty; /* what both scores have lost for beginning in the middle of speech */
} pww_hit;

/* PWW_CANDIDATE is only for the desktop's verifier. */
typedef enum { PWW_DONE, PWW_DETECTION, PWW_CANDIDATE } pww_event;

/* sums[frame][row] = weights[row] . inputs[frame]
 *
 * Inputs run from 0 to 127 and weights from -127 to 127. `rows` is a multiple of 8 and `columns`
 * of 32. Both arrays start on a 16-byte boundary, and 16 bytes past their ends may be read. */
typedef void (*pww_kernel)(const int8_t *weights, int rows, int columns, const int8_t *inputs,
                           int frames, int32_t *sums);

/* The fastest kernel for an x86-64 or aarch64 processor, and plain C on any other. */
pww_kernel pww_best_kernel(void);

/* The bytes that an engine needs for `config`. */
size_t pww_state_size(const pww_config *config);

/* Begins a stream in `buffer`, which may have any alignment. Returns NULL if the buffer is NULL or
 * too small. There is nothing to free but the buffer, and `config` must last as long as it. */
pww_engine *pww_init(void *buffer, size_t size, const pww_config *config, pww_kernel kernel);

/* Hands over any number of frames, which must stay in place until pww_next returns PWW_DONE. */
void pww_feed(pww_engine *engine, const int16_t *samples, size_t frames);

/* Works on until the next detection, and describes it in `hit`. It needs 6 KB of stack. */
pww_event pww_next(pww_engine *engine, pww_hit *hit);

/* Says that `frames` were lost. The engine forgets what it was hearing, so that the two sides of
 * the gap cannot join into a phrase. Its clock and the refractory times run on. */
void pww_skip(pww_engine *engine, uint32_t frames);

/* How many frames, from 1 to 50, a caller can gather before it feeds them, so as to wake less
 * often. Only a phrase that is gabbled or barely heard is then late. Ask after PWW_DONE. */
int32_t pww_frames_to_detection(const pww_engine *engine);

/* For a meter: the level of the loudest of the latest `frames`, from 1 to 192. */
int32_t pww_recent_level(const pww_engine *engine, int frames);

/* Gives a phrase's best score since the last call, and its threshold. 0 if nothing came near. */
int pww_take_best_score(pww_engine *engine, int phrase, int32_t *best, int32_t *threshold);

#ifdef __cplusplus
}
#endif
#endif
