/* A board for the application to run on. The microphone's slots come from stdin, and lines that
 * start with "board:" tell what happened at the pins.
 *
 * Time is simulated, and the two tasks take turns, so that a run is the same however busy the
 * machine is. */
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

#include "dsps_dotprod.h"
#include "idf.h"

void app_main(void);

static int64_t now, capture_wakes, timer_ends = -1;
static void (*timer_callback)(void *);
static sem_t capture_turn, listener_turn;
static _Thread_local bool is_capture;

int board_setting(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }

static void power_off(void) { fflush(stdout), _exit(0); }

void board_wait(int64_t microseconds) {
    int64_t end = now + microseconds;
    if (is_capture) {
        capture_wakes = end;
        sem_post(&listener_turn), sem_wait(&capture_turn);
        return;
    }
    while (capture_wakes <= end) {
        if (capture_wakes > now) now = capture_wakes;
        if (timer_ends >= 0 && now >= timer_ends) timer_ends = -1, timer_callback(NULL);
        sem_post(&capture_turn), sem_wait(&listener_turn);
    }
    now = end;
}

/* ---- FreeRTOS ---- */

static StaticTask_t *tasks[2];

static void *run_capture(void *unused) {
    is_capture = true;
    sem_wait(&capture_turn);
    tasks[1]->function(unused);
    abort();
}

void xTaskCreateStaticPinnedToCore(void (*function)(void *), const char *name, uint32_t stack_bytes,
                                   void *argument, int priority, StackType_t *stack,
                                   StaticTask_t *task, int core) {
    assert(!tasks[1] && core < configNUMBER_OF_CORES);
    memset(stack, 0, stack_bytes);
    task->function = function;
    tasks[tasks[0] != NULL] = task;
}

void vTaskDelay(uint32_t ticks) {
    if (!tasks[1]) power_off(); /* it has halted, without ever listening */
    board_wait(ticks * 10000);
}

QueueHandle_t xQueueCreateStatic(size_t length, size_t size, uint8_t *items, StaticQueue_t *queue) {
    *queue = (StaticQueue_t){items, length, size, 0, 0};
    return queue;
}

int xQueueSend(QueueHandle_t queue, const void *item, uint32_t ticks) {
    if (queue->sent - queue->taken == queue->length) return !pdTRUE;
    memcpy(queue->items + queue->sent++ % queue->length * queue->item_size, item, queue->item_size);
    return pdTRUE;
}

int xQueueReceive(QueueHandle_t queue, void *item, uint32_t ticks) {
    for (; queue->sent == queue->taken; ticks--) {
        if (feof(stdin) && !board_setting("OUTLAST_AUDIO")) power_off();
        if (feof(stdin) && now > board_setting("OUTLAST_AUDIO") * 1000000LL) power_off();
        if (!ticks) return !pdTRUE;
        board_wait(10000);
    }
    size_t place = queue->taken++ % queue->length;
    memcpy(item, queue->items + place * queue->item_size, queue->item_size);
    return pdTRUE;
}

/* ---- Timers and pins ---- */

/* Each reading takes as long as a test wants a call to the engine to take. */
int64_t esp_timer_get_time(void) {
    static int64_t engine_time;
    return now + (engine_time += board_setting("ENGINE_US"));
}

int esp_timer_create(const esp_timer_create_args_t *arguments, esp_timer_handle_t *timer) {
    assert(!now); /* it allocates */
    timer_callback = arguments->callback;
    *timer = &timer_ends;
    return 0;
}

int esp_timer_start_once(esp_timer_handle_t timer, uint64_t microseconds) {
    if (!timer || timer_ends >= 0) return 1;
    timer_ends = now + (int64_t)microseconds;
    return 0;
}

int esp_timer_stop(esp_timer_handle_t timer) { return timer_ends = -1, 0; }

int gpio_config(const gpio_config_t *config) {
    return printf("board: pin %d is an output\n", __builtin_ctzll(config->pin_bit_mask)), 0;
}

int gpio_set_level(int pin, uint32_t level) {
    return printf("board: pin %d goes to %u at %ld ms\n", pin, level, (long)(now / 1000)), 0;
}

int gpio_set_pull_mode(int pin, int mode) {
    assert(mode == GPIO_PULLDOWN_ONLY);
    return printf("board: pin %d is pulled down\n", pin), 0;
}

/* ---- I2S, whose calls must come in this order ---- */

static enum { ABSENT, REGISTERED, READY, RUNNING } state;
static size_t dma_frames, dma_bytes;
static i2s_event_callbacks_t callbacks;

int i2s_new_channel(const i2s_chan_config_t *config, i2s_chan_handle_t *tx, i2s_chan_handle_t *rx) {
    dma_frames = (size_t)config->dma_frame_num;
    *rx = &state;
    return state++ != ABSENT;
}

static int set_mode(const i2s_std_config_t *config) {
    dma_bytes = dma_frames * (size_t)(config->slot_cfg.slots * config->slot_cfg.bits / 8);
    return state++ != REGISTERED || config->clk_cfg.rate != 16000 || dma_bytes > 4092;
}

int i2s_channel_init_std_mode(i2s_chan_handle_t channel, const i2s_std_config_t *config) {
    printf("board: I2S with SCK %d, WS %d, SD %d\n", config->gpio_cfg.bclk, config->gpio_cfg.ws,
           config->gpio_cfg.din);
    return set_mode(config);
}

int i2s_channel_init_pdm_rx_mode(i2s_chan_handle_t channel, const i2s_pdm_rx_config_t *config) {
    printf("board: PDM with clock %d, data %d\n", config->gpio_cfg.clk, config->gpio_cfg.din);
    return set_mode(config);
}

int i2s_channel_register_event_callback(i2s_chan_handle_t channel,
                                        const i2s_event_callbacks_t *given, void *argument) {
    callbacks = *given;
    return state == RUNNING;
}

int i2s_channel_enable(i2s_chan_handle_t channel) { return state++ != READY; }

int i2s_channel_read(i2s_chan_handle_t channel, void *data, size_t size, size_t *done,
                     uint32_t timeout_ms) {
    static int reads;
    assert(state == RUNNING && size == dma_bytes);
    if (++reads <= board_setting("OVERFLOWS") || reads == board_setting("OVERFLOW_AT"))
        callbacks.on_recv_q_ovf(channel, NULL, NULL);
    board_wait(feof(stdin) ? timeout_ms * 1000 : (int64_t)dma_frames * 1000 / 16);
    *done = fread(data, size, 1, stdin) * size;
    return *done != size;
}

int main(void) {
    pthread_t thread;
    dot_product_error = board_setting("DOT_PRODUCT_ERROR");
    sem_init(&capture_turn, 0, 0), sem_init(&listener_turn, 0, 0);
    pthread_create(&thread, NULL, run_capture, NULL);
    app_main();
    tasks[0]->function(NULL);
    abort();
}
