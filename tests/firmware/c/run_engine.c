/* Runs the exported component on any processor.
 *
 * In: a byte for the kernel, a byte for the frames in a pass, then samples.
 * Out: a line with the kernel's name, a byte for the self-test, then records of logits and hits. */
#include "pww_esp.h"
#include "pww_private.h"
#include "system.h"

enum { BEST = 254, ESP_DSP = 255, NO_SUCH_KERNEL = 3 };

static int16_t samples[PWW_BATCH * PWW_FRAME];

static size_t read_fully(void *data, size_t size) {
    size_t done = 0;
    for (long count; done < size && (count = read(0, (char *)data + done, size - done)) > 0;)
        done += (size_t)count;
    return done;
}

static void emit(const void *data, size_t size) {
    if (write(1, data, size) != (long)size) _exit(1);
}

static pww_kernel choose_kernel(int choice) {
    const char *name = "esp-dsp";
    pww_kernel kernel = pww_kernel_esp_dsp;
    if (choice == BEST)
        for (choice = 0; pww_kernel_at(choice, &name) != pww_best_kernel();) choice++;
    if (choice != ESP_DSP) kernel = pww_kernel_at(choice, &name);
    if (!kernel) _exit(NO_SUCH_KERNEL);
    for (; *name; name++) emit(name, 1);
    emit("\n", 1);
    return kernel;
}

int main(void) {
    uint8_t options[2];
    read_fully(options, sizeof options);
    pww_kernel kernel = choose_kernel(options[0]);
    pww_engine *engine = pww_start_exported(kernel);
    emit(pww_self_test(engine) ? "+" : "-", 1);

    const size_t frame_bytes = PWW_FRAME * sizeof *samples;
    for (size_t frames; (frames = read_fully(samples, options[1] * frame_bytes) / frame_bytes);) {
        pww_feed(engine, samples, frames);
        for (pww_hit hit; pww_next(engine, &hit);) {
            int64_t fields[] = {hit.phrase, hit.start, hit.end,    hit.engine_score,
                                hit.score,  hit.level, hit.penalty};
            emit("H", 1), emit(fields, sizeof fields);
        }
        for (size_t i = 0; i < frames; i++)
            emit("L", 1), emit(engine->logits + i * PWW_LOGITS, PWW_LOGITS * sizeof(int16_t));
    }
    return 0;
}
