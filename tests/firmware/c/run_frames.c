/* The work of the firmware's frames, for budget.py to count. Every path of every phrase is kept
 * alive, which is the search's worst case. */
#include "convert.h"
#include "pww_esp.h"
#include "self_test_data.h"

static int32_t pairs[2 * FRAMES * PWW_FRAME];
static int16_t samples[FRAMES * PWW_FRAME];

/* Marks the place in the trace where counting begins. */
__attribute__((noinline)) void start_counting(void) { __asm__ volatile(""); }

int main(void) {
    converter conversion;
    pww_hit hit;
    for (int n = 0; n < FRAMES * PWW_FRAME; n++) pairs[2 * n] = self_test_samples[n] * 8192;
    convert_start(&conversion, sizeof *pairs, 0, 18);
    pww_engine *engine = pww_start_exported(pww_kernel_esp_dsp);
    for (int phrase = 0; phrase < engine->phrase_count; phrase++)
        for (int i = 0; i < engine->phrases[phrase].search.step_count; i++)
            engine->phrases[phrase].paths[i].live_frames = PWW_LONGEST_PHONE;

    start_counting();
    convert_pairs(&conversion, pairs, FRAMES * PWW_FRAME, samples);
    pww_feed(engine, samples, FRAMES);
    while (pww_next(engine, &hit)) continue;
    return 0;
}
