#include "wake_word.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <utility>

#include "esphome/core/application.h"
#include "esphome/core/hal.h"
#include "esphome/core/log.h"

#ifndef USE_ESP32
#include <thread>
#endif

namespace esphome::pww {

ESPHOME_LOG_TAG(TAG, "pww");

static constexpr uint32_t SAMPLES_PER_MS = PWW_SAMPLE_RATE / 1000;
static constexpr uint32_t FRAME_MS = PWW_FRAME / SAMPLES_PER_MS;
static constexpr size_t BACKLOG_SAMPLES = 20 * PWW_FRAME, PASS_SAMPLES = PWW_BATCH * PWW_FRAME;
// A pass reads all the weights from flash, which fewer frames than this cannot pay for.
static constexpr int32_t SHORTEST_PASS_FRAMES = 4;
// The I2S driver loses audio 16 ms at a time. Less than this is jitter in its timestamps.
static constexpr int64_t SHORTEST_GAP_US = 12000;
// Time for voice_assistant to take the microphone, which would otherwise stop and start again.
static constexpr uint32_t HANDOVER_MS = 100, HANDOVER_TIMEOUT = 0;

#ifdef USE_ESP32
static constexpr uint32_t STACK_BYTES = 8192;
static constexpr UBaseType_t PRIORITY = 3; // micro_wake_word's: over the main loop, under audio

static pww_kernel kernel() { return pww_kernel_esp_dsp; }

bool Task::start(void (*function)(void *), void *argument) {
    return task_.create(function, "pww", STACK_BYTES, argument, PRIORITY, false);
}
void Task::sleep() { ulTaskNotifyTake(pdTRUE, portMAX_DELAY); }
void Task::wake() { xTaskNotifyGive(task_.get_handle()); }
#else
static pww_kernel kernel() { return pww_best_kernel(); }

bool Task::start(void (*function)(void *), void *argument) {
    std::thread(function, argument).detach();
    return true;
}
void Task::sleep() {
    std::unique_lock guard(lock_);
    changed_.wait(guard, [this] { return std::exchange(is_woken_, false); });
}
void Task::wake() {
    std::lock_guard guard(lock_);
    is_woken_ = true;
    changed_.notify_one();
}
#endif

// ---- The main loop ----

// All is allocated once, so that a fragmented heap cannot leave the device deaf days later.
void WakeWord::setup() {
    size_t size = pww_state_size(&pww_exported_config);
    RAMAllocator<uint8_t> fast(RAMAllocator<uint8_t>::PREFER_INTERNAL);
    engine_ = pww_init(fast.allocate(size), size, &pww_exported_config, kernel());
    backlog_ = RAMAllocator<int16_t>().allocate(BACKLOG_SAMPLES + PASS_SAMPLES);
    pass_ = backlog_ ? backlog_ + BACKLOG_SAMPLES : nullptr;
    wanted_samples_ = PASS_SAMPLES;
    auto listen = [](void *self) { static_cast<WakeWord *>(self)->listen_(); };
    if (!engine_ || !backlog_ || !task_.start(listen, this)) {
        running_ = false;
        mark_failed(LOG_STR("not enough RAM: list fewer phrases, or add psram"));
        return;
    }
    source_->add_data_callback(
        [this](const microphone::AudioCapture &capture) { receive_(capture); });
#ifdef USE_OTA_STATE_LISTENER
    ota::get_global_ota_callback()->add_global_state_listener(this);
#endif
    if (running_) source_->start();
}

void WakeWord::dump_config() {
    ESP_LOGCONFIG(TAG, "pww: model %s, %zu bytes of state", pww_exported_model_id,
                  pww_state_size(&pww_exported_config));
    for (const char *name : names_) ESP_LOGCONFIG(TAG, "  Phrase: %s", name);
}

void WakeWord::start() {
    if (running_ || is_failed()) return;
    {
        LockGuard guard(lock_);
        // The engine's clock runs on, so that refractory times hold across a stop.
        if (stopped_at_ms_) frames_to_skip_ += (millis() - *stopped_at_ms_) / FRAME_MS + 1;
        next_capture_us_ = 0;
        running_ = true;
    }
    cancel_timeout(HANDOVER_TIMEOUT);
    if (engine_) source_->start();
}

void WakeWord::stop() {
    start_after_ota_ = false;
    stop_listening_();
    source_->stop();
}

void WakeWord::stop_listening_() {
    if (!running_) return;
    stopped_at_ms_ = millis();
    LockGuard guard(lock_);
    running_ = false;
    session_++;
    frames_to_skip_ += backlog_samples_ / PWW_FRAME;
    backlog_samples_ = 0;
    detections_.clear();
}

uint32_t WakeWord::get_backlog_ms() {
    LockGuard guard(lock_);
    return backlog_samples_ / SAMPLES_PER_MS;
}

// Runs only when the listening task has asked for it.
void WakeWord::loop() {
    disable_loop();
    if (self_test_failed_) { // wrong arithmetic would only seem to be poor hearing
        stop();
        mark_failed(LOG_STR("the self-test failed: export again, and clean the build"));
        return;
    }
    std::vector<pww_hit> detections;
    uint32_t lost_ms = 0;
    {
        LockGuard guard(lock_);
        std::swap(detections, detections_);
        std::swap(lost_ms, unreported_lost_ms_);
    }
    if (lost_ms) ESP_LOGW(TAG, "Lost %" PRIu32 " ms of audio: the device is too busy", lost_ms);
    for (const pww_hit &hit : detections) {
        if (!running_) break;
        ESP_LOGD(TAG, "Detected '%s' from %.2f s to %.2f s, with score %.2f", names_[hit.phrase],
                 hit.start * FRAME_MS / 1000.0, hit.end * FRAME_MS / 1000.0,
                 hit.score / double{PWW_ONE});
        // First, so that the automation may start it again.
        if (stop_after_detection_) {
            stop_listening_();
            set_timeout(HANDOVER_TIMEOUT, HANDOVER_MS, [this] { source_->stop(); });
        }
        trigger_.trigger(names_[hit.phrase]);
    }
}

#ifdef USE_OTA_STATE_LISTENER
// An update needs the flash, which the engine keeps busy.
void WakeWord::on_ota_global_state(ota::OTAState state, float, uint8_t, ota::OTAComponent *) {
    if (state == ota::OTA_STARTED && running_) {
        stop();
        start_after_ota_ = true;
    } else if ((state == ota::OTA_ERROR || state == ota::OTA_ABORT) && start_after_ota_) {
        start_after_ota_ = false;
        start();
    }
}
#endif

// ---- The microphone's task ----

void WakeWord::receive_(const microphone::AudioCapture &capture) {
    size_t count = capture.data.size() / sizeof(int16_t);
    LockGuard guard(lock_);
    if (!running_) return;

    // A time of 0 is unknown. A gap then shows at the next time that is known.
    if (capture.capture_time_us) {
        int64_t late_us = capture.capture_time_us - next_capture_us_;
        if (next_capture_us_ && late_us >= SHORTEST_GAP_US)
            drop_backlog_(late_us * SAMPLES_PER_MS / 1000);
        next_capture_us_ = capture.capture_time_us;
    }
    if (next_capture_us_) next_capture_us_ += count * 1000 / SAMPLES_PER_MS;

    if (backlog_samples_ + count > BACKLOG_SAMPLES) {
        drop_backlog_(count);
        return;
    }
    std::memcpy(backlog_ + backlog_samples_, capture.data.data(), count * sizeof(int16_t));
    backlog_samples_ += count;
    if (backlog_samples_ >= wanted_samples_) task_.wake();
}

// What came just before a gap goes with it: the engine is about to forget it anyway.
void WakeWord::drop_backlog_(uint32_t lost_samples) {
    lost_samples += backlog_samples_;
    backlog_samples_ = 0;
    frames_to_skip_ += (lost_samples + PWW_FRAME - 1) / PWW_FRAME;
    unreported_lost_ms_ += lost_samples / SAMPLES_PER_MS;
    enable_loop_soon_any_context();
}

// ---- The listening task ----

void WakeWord::listen_() {
    if (!pww_self_test(engine_)) {
        self_test_failed_ = true;
        enable_loop_soon_any_context();
    }
    for (;;)
        if (self_test_failed_ || !run_pass_()) task_.sleep();
}

// Passes are long, to spare the flash, until a phrase may be about to end. False if it must wait.
bool WakeWord::run_pass_() {
    int32_t wanted = pww_frames_to_detection(engine_);
    size_t count;
    uint32_t session, skipped = 0;
    {
        LockGuard guard(lock_);
        wanted_samples_ = std::clamp<int32_t>(wanted, SHORTEST_PASS_FRAMES, PWW_BATCH) * PWW_FRAME;
        if (backlog_samples_ < wanted_samples_) return false;
        count = std::min(backlog_samples_ / PWW_FRAME * PWW_FRAME, PASS_SAMPLES);
        backlog_samples_ -= count;
        std::memcpy(pass_, backlog_, count * sizeof(int16_t));
        std::memmove(backlog_, backlog_ + count, backlog_samples_ * sizeof(int16_t));
        std::swap(skipped, frames_to_skip_);
        session = session_;
    }
    if (skipped) pww_skip(engine_, skipped);
    pww_feed(engine_, pass_, count / PWW_FRAME);
    for (pww_hit hit; pww_next(engine_, &hit);) {
        {
            LockGuard guard(lock_);
            if (session == session_) detections_.push_back(hit);
        }
        enable_loop_soon_any_context();
        App.wake_loop_threadsafe();
    }
    return true;
}

} // namespace esphome::pww
