// Stands in for the header of esp-audio-libs: it picks one channel, and applies no gain.
#pragma once

#include <cstring>

#include "gain.h"

namespace esp_audio_libs::pcm_convert {
inline void copy_frames_with_gain(const uint8_t *in, uint8_t *out, size_t bytes, size_t channels,
                                  size_t, const uint8_t *map, size_t, gain::LinearGain,
                                  size_t frames) {
    for (size_t n = 0; n < frames; n++)
        std::memcpy(out + n * bytes, in + (n * channels + map[0]) * bytes, bytes);
}
} // namespace esp_audio_libs::pcm_convert
