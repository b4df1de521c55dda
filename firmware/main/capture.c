#include "capture.h"

#include <string.h>

#include "freertos/FreeRTOS.h"
#include "freertos/queue.h"
#include "freertos/task.h"
#include "hooks.h"
#include "microphone.h"

enum {
    STACK_BYTES = 4096,
    PRIORITY = 10,
    QUEUE_FRAMES = 12, /* the longest pass that the budget allows, and 160 ms for a hook */
    FRAME_MS = 1000 * PWW_FRAME / PWW_SAMPLE_RATE,
    PATIENCE_MS = 2000
};

/* The count travels with the frame, since those ahead of it in the queue are from before a gap. */
typedef struct {
    int16_t samples[PWW_FRAME];
    uint32_t dropped_ms; /* from the start until this frame */
} queued_frame;

static QueueHandle_t queue;
static volatile uint32_t dropped_frames;

static void capture_forever(void *unused) {
    static queued_frame frame;
    (void)unused;
    for (;;) {
        for (size_t filled = 0; filled < PWW_FRAME;) {
            size_t count = pww_read_audio(frame.samples + filled, PWW_FRAME - filled);
            /* A driver's -1 for an error arrives as a huge count. */
            if (count && count <= PWW_FRAME - filled) filled += count;
            else vTaskDelay(1); /* a source that fails at once must not take the whole core */
        }
        frame.dropped_ms = capture_dropped_ms();
        if (xQueueSend(queue, &frame, 0) != pdTRUE) dropped_frames++;
    }
}

void capture_start(void) {
    static uint8_t frames[QUEUE_FRAMES * sizeof(queued_frame)];
    static StaticQueue_t queue_state;
    static StackType_t stack[STACK_BYTES];
    static StaticTask_t task;
    queue = xQueueCreateStatic(QUEUE_FRAMES, sizeof(queued_frame), frames, &queue_state);
    xTaskCreateStaticPinnedToCore(capture_forever, "pww_capture", STACK_BYTES, NULL, PRIORITY,
                                  stack, &task, 0);
}

bool capture_take(int16_t *frame, uint32_t *lost_frames) {
    static uint32_t dropped_ms;
    queued_frame next;
    if (xQueueReceive(queue, &next, pdMS_TO_TICKS(PATIENCE_MS)) != pdTRUE) return false;
    memcpy(frame, next.samples, sizeof next.samples);
    *lost_frames = (next.dropped_ms - dropped_ms + FRAME_MS - 1) / FRAME_MS;
    dropped_ms = next.dropped_ms;
    return true;
}

uint32_t capture_dropped_ms(void) { return dropped_frames * FRAME_MS + microphone_dropped_ms(); }
