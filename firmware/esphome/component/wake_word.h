// Microphone's task -> backlog -> listening task (the engine) -> detections -> main loop.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "esphome/components/microphone/microphone_source.h"
#include "esphome/core/automation.h"
#include "esphome/core/component.h"
#include "esphome/core/defines.h"
#include "esphome/core/helpers.h"
#include "pww_esp.h"

#ifdef USE_OTA_STATE_LISTENER
#include "esphome/components/ota/ota_backend.h"
#endif
#ifdef USE_ESP32
#include "esphome/core/static_task.h"
#else
#include <condition_variable>
#include <mutex>
#endif

namespace esphome::pww {

// A task that sleeps until it is woken. This is all that differs between the chip and `host`.
class Task {
  public:
    bool start(void (*function)(void *), void *argument);
    void sleep();
    void wake();

  private:
#ifdef USE_ESP32
    StaticTask task_;
#else
    std::mutex lock_;
    std::condition_variable changed_;
    bool is_woken_{false};
#endif
};

class WakeWord : public Component
#ifdef USE_OTA_STATE_LISTENER
    , public ota::OTAGlobalStateListener
#endif
{
  public:
    void set_microphone_source(microphone::MicrophoneSource *source) { source_ = source; }
    void set_stop_after_detection(bool stop) { stop_after_detection_ = stop; }
    void add_name(const char *name) { names_.push_back(name); }
    Trigger<std::string> *get_wake_word_detected_trigger() { return &trigger_; }

    void setup() override;
    void loop() override;
    void dump_config() override;
    float get_setup_priority() const override { return setup_priority::AFTER_CONNECTION; }
#ifdef USE_OTA_STATE_LISTENER
    void on_ota_global_state(ota::OTAState state, float progress, uint8_t error,
                             ota::OTAComponent *component) override;
#endif

    // For the main loop only. A start before setup takes effect at setup.
    void start();
    void stop();
    bool is_running() const { return running_; }
    // The audio that waits for the engine. Up to 160 ms is normal, and past 400 ms it is lost.
    uint32_t get_backlog_ms();

  protected:
    void stop_listening_();
    void receive_(const microphone::AudioCapture &capture);
    void drop_backlog_(uint32_t lost_samples);
    void listen_();
    bool run_pass_();

    microphone::MicrophoneSource *source_{nullptr};
    std::vector<const char *> names_;
    Trigger<std::string> trigger_;
    bool stop_after_detection_{true}, start_after_ota_{false};
    optional<uint32_t> stopped_at_ms_;

    // The listening task's own.
    Task task_;
    pww_engine *engine_{nullptr};
    int16_t *pass_{nullptr};

    // Shared, under the lock. Only the main loop writes `running_`.
    Mutex lock_;
    bool running_{false};
    uint32_t session_{0}; // counts stops, so that a pass from before one reports nothing after it
    int16_t *backlog_{nullptr};
    size_t backlog_samples_{0}, wanted_samples_{0};
    uint32_t frames_to_skip_{0}, unreported_lost_ms_{0};
    int64_t next_capture_us_{0};
    std::vector<pww_hit> detections_;
    std::atomic<bool> self_test_failed_{false};
};

} // namespace esphome::pww
