/* The engine with the model and the phrases that `pww export` wrote.
 *
 *     pww_engine *engine = pww_start_exported(pww_kernel_esp_dsp);
 *     if (!pww_self_test(engine)) abort();
 *
 * Then use pww_feed and pww_next, as pww.h shows. Each feed reads all the weights from flash, so
 * give it four frames or more at a time. */
#ifndef PWW_ESP_H
#define PWW_ESP_H

#include <stdbool.h>

#include "pww.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *text; /* as typed, in UTF-8 */
    const char *json; /* the same as a JSON string, with its quotes */
} pww_phrase_name;

extern const pww_config pww_exported_config; /* for pww_init, with a buffer of your own */
extern const char pww_exported_model_id[];
extern const pww_phrase_name pww_phrase_names[]; /* by the `phrase` of a pww_hit */
extern const int pww_phrase_count;

/* pww_init with a static buffer, which every call shares. */
pww_engine *pww_start_exported(pww_kernel kernel);

/* A pww_kernel on the ESP32-S3's vector instructions. */
void pww_kernel_esp_dsp(const int8_t *weights, int rows, int columns, const int8_t *inputs,
                        int frames, int32_t *sums);

/* True if a stored input gives the desktop's logits. It leaves `engine` as pww_init does. */
bool pww_self_test(pww_engine *engine);

#ifdef __cplusplus
}
#endif
#endif
