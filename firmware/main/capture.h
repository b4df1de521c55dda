/* Gathers audio into frames on its own task, so that none is lost while the engine works. */
#ifndef CAPTURE_H
#define CAPTURE_H

#include <stdbool.h>
#include <stdint.h>

void capture_start(void);

/* Copies out the next PWW_FRAME samples. False if none came for two seconds.
 * `lost_frames` is how much audio is missing between the frame before and this one. */
bool capture_take(int16_t *frame, uint32_t *lost_frames);

/* All the audio that has been lost since the start. */
uint32_t capture_dropped_ms(void);

#endif
