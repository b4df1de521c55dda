// Plays stdin's samples on the second of two channels, as fast as `is_ready` allows, so that a run
// is the same however busy the machine is. The program ends with the recording.
//
// GAP_AT: the sample at which the capture time jumps by 100 ms, as when the I2S driver overflows.
// FLOOD_AT: the sample at which a second of silence comes at once, as when the engine is held up.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <unistd.h>

#include "esphome/components/microphone/microphone.h"
#include "esphome/core/component.h"

namespace esphome::recording {

class Recording : public microphone::Microphone, public Component {
  public:
    Recording() { audio_stream_info_ = audio::AudioStreamInfo(16, 2, 16000); }
    void set_is_ready(std::function<bool()> is_ready) { is_ready_ = is_ready; }
    void start() override { count_listeners(1); }
    void stop() override { count_listeners(-1); }

    void loop() override {
        for (int i = 0; i < 4 && is_running() && !feof(stdin) && is_ready_(); i++) {
            if (is_at("GAP_AT")) start_us_ += 100000;
            if (is_at("FLOOD_AT")) publish(std::vector<int16_t>(16000), 0);
            std::vector<int16_t> samples(BLOCK);
            if (fread(samples.data(), sizeof(int16_t), BLOCK, stdin) < BLOCK)
                set_timeout(200, [] { fflush(stdout), _exit(0); });
            publish(samples, start_us_ + position_ * 1000 / 16);
            position_ += BLOCK;
        }
    }

  private:
    static constexpr int64_t BLOCK = 256;

    bool is_at(const char *name) {
        return getenv(name) && atoi(getenv(name)) / BLOCK == position_ / BLOCK;
    }

    void publish(const std::vector<int16_t> &samples, int64_t time_us) {
        std::vector<int16_t> pairs(2 * samples.size());
        for (size_t n = 0; n < samples.size(); n++) pairs[2 * n + 1] = samples[n];
        publish_audio_({reinterpret_cast<uint8_t *>(pairs.data()), 2 * pairs.size()},
                       audio_stream_info_, time_us);
    }

    void count_listeners(int change) {
        listeners_ += change;
        state_ = listeners_ ? microphone::STATE_RUNNING : microphone::STATE_STOPPED;
        printf("listeners: %d\n", listeners_);
    }

    std::function<bool()> is_ready_;
    int listeners_{0};
    int64_t position_{0}, start_us_{1};
};

} // namespace esphome::recording
