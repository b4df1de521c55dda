/* microphone -> capture queue -> engine -> JSON line, pulse and hook. */
#include <string.h>

#include "capture.h"
#include "debug.h"
#include "esp_log.h"
#include "esp_timer.h"
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"
#include "health.h"
#include "hooks.h"
#include "pulse.h"
#include "pww_esp.h"
#include "report.h"
#include "sdkconfig.h"

enum { STACK_BYTES = 8192, PRIORITY = 5, FRAMES = CONFIG_PWW_FRAMES_PER_PASS };

static const char TAG[] = "pww";
static pww_engine *engine;

__attribute__((weak)) void pww_on_detection(const char *phrase, const pww_hit *hit) {
    (void)phrase, (void)hit;
}

/* Wrong arithmetic would only seem to be poor hearing, so nothing listens after a failure. */
static void pass_self_test(void) {
    if (pww_self_test(engine)) {
        ESP_LOGI(TAG, "self-test passed with model %s", pww_exported_model_id);
        return;
    }
    const char *cause = pww_self_test(pww_start_exported(pww_best_kernel()))
                            ? "esp-dsp's dot product is wrong: use esp-dsp 1.8.2"
                            : "plain C is wrong too: export again with --force, and rebuild";
    for (;;) { /* again and again, for a monitor that is opened late */
        ESP_LOGE(TAG, "self-test FAILED, not listening; %s", cause);
        vTaskDelay(pdMS_TO_TICKS(5000));
    }
}

/* The time that is reported is the engine's alone, without that of acting on its detections. */
static void run_pass(const int16_t *samples, int frames) {
    int64_t spent = 0;
    pww_feed(engine, samples, (size_t)frames);
    for (;;) {
        pww_hit hit;
        int64_t began = esp_timer_get_time();
        pww_event event = pww_next(engine, &hit);
        spent += esp_timer_get_time() - began;
        if (event == PWW_DONE) break;
        pulse_fire();
        report_detection(pww_phrase_names[hit.phrase].json, &hit);
        pww_on_detection(pww_phrase_names[hit.phrase].text, &hit);
    }
    health_count_pass(frames, (int32_t)spent);
    debug_show_scores(engine, frames);
}

static void listen_forever(void *unused) {
    static int16_t samples[FRAMES * PWW_FRAME];
    (void)unused;
    pulse_start();
    engine = pww_start_exported(pww_kernel_esp_dsp);
    pass_self_test();
    for (int i = 0; i < pww_phrase_count; i++)
        ESP_LOGI(TAG, "listening for %s", pww_phrase_names[i].json);
    capture_start();
    for (int gathered = 0;;) {
        int16_t *frame = samples + gathered * PWW_FRAME;
        uint32_t lost_frames;
        while (!capture_take(frame, &lost_frames)) health_no_audio();
        health_check_frame(frame);
        debug_dump_frame(frame);
        if (lost_frames) { /* finish what came before the gap, and begin a pass after it */
            if (gathered) run_pass(samples, gathered);
            pww_skip(engine, lost_frames);
            memmove(samples, frame, PWW_FRAME * sizeof *frame);
            gathered = 0;
        }
        if (++gathered < FRAMES) continue;
        run_pass(samples, FRAMES);
        gathered = 0;
    }
}

void app_main(void) {
    static StackType_t stack[STACK_BYTES];
    static StaticTask_t task;
    /* On the second core, which leaves the first to Wi-Fi and to capture. */
    xTaskCreateStaticPinnedToCore(listen_forever, "pww_listen", STACK_BYTES, NULL, PRIORITY, stack,
                                  &task, configNUMBER_OF_CORES - 1);
}
