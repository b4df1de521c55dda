// Stands in for the header of esp-audio-libs, which only ESP-IDF's component manager installs.
#pragma once

#include <cstdint>

namespace esp_audio_libs::gain {
struct LinearGain {
    int32_t mantissa_q31, exponent;
};
} // namespace esp_audio_libs::gain
