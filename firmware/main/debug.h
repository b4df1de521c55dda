/* For finding out why a phrase is missed. Each does nothing unless menuconfig turns it on. */
#ifndef DEBUG_H
#define DEBUG_H

#include "pww.h"

/* Once a second: the loudest frame, and each phrase's best score beside its threshold. */
void debug_show_scores(pww_engine *engine, int new_frames);

/* A line of "pcm ", then the frame as the engine hears it: little-endian, in base64. */
void debug_dump_frame(const int16_t *frame);

#endif
