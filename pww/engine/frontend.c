/* Samples -> power spectrum -> mel bands -> logarithm -> running mean normalisation. */
#include "stages.h"

enum {
    /* About the rounding noise of 16-bit audio, so that digital silence is no special case. */
    LOG_FLOOR = 26 * PWW_ONE,
    MEAN_RATE = 5, /* in 256ths a hop: a time constant of half a second */
    /* After silence the mean jumps to within 48 dB of the loudest band, or features would clip. */
    MEAN_LAG = 16 * PWW_ONE,
    FEATURE_SHIFT = 6
};

void pww_frontend_reset(pww_frontend *frontend) {
    for (int n = 0; n <= PWW_WINDOW; n++) frontend->samples[n] = 0;
    for (int band = 0; band < PWW_BANDS; band++) {
        frontend->log_mel[band] = LOG_FLOOR;
        frontend->mean[band] = LOG_FLOOR << 8;
    }
}

/* Between two corners, one triangle rises as the one before it falls. */
static void log_mel(const pww_tables *tables, const uint32_t *power, int shift, int32_t *out) {
    uint64_t rose = 0;
    for (int corner = 0; corner <= PWW_BANDS; corner++) {
        uint64_t rising = 0, whole = 0;
        for (int bin = tables->mel_edge[corner]; bin < tables->mel_edge[corner + 1]; bin++) {
            rising += (uint64_t)power[bin] * (uint16_t)tables->mel_weight[bin];
            whole += power[bin];
        }
        if (corner) {
            int32_t level = pww_log2(tables, (rose + (whole << 8) - rising) | 1);
            out[corner - 1] = pww_max(level + 2 * shift * PWW_ONE, LOG_FLOOR);
        }
        rose = rising;
    }
}

PWW_VECTORISED static void normalise_mean(pww_frontend *frontend, int8_t *restrict features) {
    int32_t loudest = 0;
    for (int band = 0; band < PWW_BANDS; band++)
        loudest = pww_max(loudest, frontend->log_mel[band]);
    for (int band = 0; band < PWW_BANDS; band++) {
        int32_t level = frontend->log_mel[band];
        int32_t mean = pww_max(frontend->mean[band], (loudest - MEAN_LAG) << 8);
        int32_t above = level - (mean >> 8);
        frontend->mean[band] = mean + above * MEAN_RATE;
        features[band] =
            (int8_t)pww_clamp(pww_round_shift(above, FEATURE_SHIFT) + PWW_FEATURE_ZERO, 0, 127);
    }
}

void pww_frontend_run(pww_frontend *frontend, const pww_tables *tables, const int16_t *samples,
                      size_t hops, int8_t *features) {
    enum { KEPT = 1 + PWW_WINDOW - PWW_HOP };
    for (; hops; hops--, samples += PWW_HOP, features += PWW_BANDS) {
        uint32_t power[PWW_BINS];
        for (int n = 0; n < KEPT; n++) frontend->samples[n] = frontend->samples[n + PWW_HOP];
        __builtin_memcpy(frontend->samples + KEPT, samples, PWW_HOP * sizeof *samples);
        int shift = pww_power_spectrum(tables, frontend->samples, power);
        log_mel(tables, power, shift, frontend->log_mel);
        normalise_mean(frontend, features);
    }
}
