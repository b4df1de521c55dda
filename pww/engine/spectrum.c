/* A 512-point real FFT in 16 bits, by the four-step method on a 16 x 16 complex grid: column
 * FFTs, twiddle factors, a transpose, column FFTs. Every step works on whole rows, which compilers
 * vectorise. Each stage halves its output, so nothing overflows. */
#include "stages.h"

enum { SIDE = 16, PRE_EMPHASIS = 31 /* in 32nds */, HEADROOM_BITS = 14 };

typedef struct {
    int16_t re[PWW_BINS], im[PWW_BINS];
} grid;

/* A rounded Q15 product, in the form that compilers know as one instruction. */
PWW_INLINE int16_t times(int16_t a, int16_t b) { return (int16_t)((((a * b) >> 14) + 1) >> 1); }

PWW_INLINE int reversed(int row) {
    return (row & 1) << 3 | (row & 2) << 1 | (row & 4) >> 1 | row >> 3;
}

/* Even samples become real parts and odd ones imaginary, scaled up to use the range. */
PWW_INLINE int load(const pww_tables *tables, const int16_t *samples, grid *out) {
    int32_t windowed[PWW_WINDOW], bits = 1 << (HEADROOM_BITS - 1);
    for (int n = 0; n < PWW_WINDOW; n++) {
        int32_t emphasised = samples[n + 1] * 2 - ((samples[n] * PRE_EMPHASIS) >> 4);
        windowed[n] = emphasised * tables->window[n];
        bits |= windowed[n] ^ (windowed[n] >> 31);
    }
    int shift = 32 - __builtin_clz((uint32_t)bits) - HEADROOM_BITS;
    for (int n = 0; n < PWW_WINDOW / 2; n++) {
        out->re[n] = (int16_t)pww_round_shift(windowed[2 * n], shift);
        out->im[n] = (int16_t)pww_round_shift(windowed[2 * n + 1], shift);
    }
    for (int n = PWW_WINDOW / 2; n < PWW_BINS; n++) out->re[n] = out->im[n] = 0;
    return shift;
}

PWW_INLINE void butterfly(int16_t *restrict a_re, int16_t *restrict a_im, int16_t *restrict b_re,
                          int16_t *restrict b_im, int16_t cosine, int16_t sine) {
#pragma GCC unroll 1 /* unrolled first, the loop would not be vectorised */
    for (int i = 0; i < SIDE; i++) {
        int16_t re = (int16_t)((a_re[i] >> 1) - (b_re[i] >> 1));
        int16_t im = (int16_t)((a_im[i] >> 1) - (b_im[i] >> 1));
        a_re[i] = (int16_t)(a_re[i] - re);
        a_im[i] = (int16_t)(a_im[i] - im);
        b_re[i] = (int16_t)(times(re, cosine) + times(im, sine));
        b_im[i] = (int16_t)(times(im, cosine) - times(re, sine));
    }
}

/* A 16-point FFT down every column. Frequency k ends in row reversed(k). */
PWW_INLINE void transform_columns(const pww_tables *tables, grid *g) {
#pragma GCC unroll 4
    for (int half = SIDE / 2; half; half /= 2)
        for (int pair = 0; pair < SIDE / 2; pair++) {
            int k = pair & (half - 1), a = (2 * pair - k) * SIDE, b = a + half * SIDE;
            int twiddle = k * (PWW_BINS / half);
            butterfly(g->re + a, g->im + a, g->re + b, g->im + b, tables->twiddle_cos[twiddle],
                      tables->twiddle_sin[twiddle]);
        }
}

PWW_INLINE void order_rows(const grid *restrict in, grid *restrict out) {
    for (int row = 0; row < SIDE; row++)
        for (int i = 0; i < SIDE; i++) {
            out->re[row * SIDE + i] = in->re[reversed(row) * SIDE + i];
            out->im[row * SIDE + i] = in->im[reversed(row) * SIDE + i];
        }
}

/* Four perfect shuffles transpose the grid. */
PWW_INLINE void shuffle(const grid *restrict in, grid *restrict out) {
    for (int i = 0; i < PWW_BINS / 2; i++) {
        out->re[2 * i] = in->re[i], out->re[2 * i + 1] = in->re[i + PWW_BINS / 2];
        out->im[2 * i] = in->im[i], out->im[2 * i + 1] = in->im[i + PWW_BINS / 2];
    }
}

PWW_VECTORISED int pww_power_spectrum(const pww_tables *tables, const int16_t *samples,
                                      uint32_t *power) {
    grid a, b;
    int shift = load(tables, samples, &a);
    transform_columns(tables, &a);
    order_rows(&a, &b);
    for (int i = 0; i < PWW_BINS; i++) {
        int16_t cosine = tables->grid_twiddle_cos[i], sine = tables->grid_twiddle_sin[i];
        a.re[i] = (int16_t)(times(b.re[i], cosine) + times(b.im[i], sine));
        a.im[i] = (int16_t)(times(b.im[i], cosine) - times(b.re[i], sine));
    }
    for (int pass = 0; pass < 2; pass++) shuffle(&a, &b), shuffle(&b, &a);
    transform_columns(tables, &a);
    order_rows(&a, &b);

    /* Bins k and 256 - k together hold the spectra of the even and of the odd samples. */
    a.re[0] = b.re[0], a.im[0] = b.im[0];
    for (int k = 1; k < PWW_BINS; k++) a.re[k] = b.re[PWW_BINS - k], a.im[k] = b.im[PWW_BINS - k];
    for (int k = 0; k < PWW_BINS; k++) {
        int16_t odd_re = (int16_t)(b.im[k] + a.im[k]), odd_im = (int16_t)(a.re[k] - b.re[k]);
        int16_t cosine = tables->twiddle_cos[k], sine = tables->twiddle_sin[k];
        int16_t re = (int16_t)(b.re[k] + a.re[k] + times(odd_re, cosine) + times(odd_im, sine));
        int16_t im = (int16_t)(b.im[k] - a.im[k] + times(odd_im, cosine) - times(odd_re, sine));
        power[k] = (uint32_t)(re * re) + (uint32_t)(im * im);
    }
    return shift;
}
