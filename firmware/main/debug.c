#include "debug.h"

#include <stdio.h>

#include "esp_log.h"
#include "pww_esp.h"
#include "report.h"
#include "sdkconfig.h"

#if CONFIG_PWW_DEBUG
static const char TAG[] = "pww";

void debug_show_scores(pww_engine *engine, int new_frames) {
    static int frames;
    frames += new_frames;
    if (frames < PWW_SAMPLE_RATE / PWW_FRAME) return;
    decimal level = report_decibels(pww_recent_level(engine, frames));
    ESP_LOGI(TAG, "level %s dB", level.text);
    frames = 0;
    for (int i = 0; i < pww_phrase_count; i++) {
        int32_t score, threshold;
        if (!pww_take_best_score(engine, i, &score, &threshold)) continue;
        decimal best = report_score(score), needed = report_score(threshold);
        ESP_LOGI(TAG, "%s scored %s, and needs %s", pww_phrase_names[i].json, best.text,
                 needed.text);
    }
}
#else
void debug_show_scores(pww_engine *engine, int new_frames) { (void)engine, (void)new_frames; }
#endif

#if CONFIG_PWW_DUMP_AUDIO
void debug_dump_frame(const int16_t *frame) {
    enum { BYTES = PWW_FRAME * sizeof *frame };
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    static char line[(BYTES + 2) / 3 * 4 + 1];
    const uint8_t *bytes = (const uint8_t *)frame;
    char *out = line;
    for (int at = 0; at < BYTES; at += 3) {
        uint32_t group = 0;
        for (int i = 0; i < 3; i++) group = group << 8 | (at + i < BYTES ? bytes[at + i] : 0);
        for (int i = 0; i < 4; i++)
            *out++ = at + i <= BYTES ? DIGITS[group >> (18 - 6 * i) & 63] : '=';
    }
    printf("pcm %s\n", line);
}
#else
void debug_dump_frame(const int16_t *frame) { (void)frame; }
#endif
