# The phrases come from the exported satellite. STOP in the environment turns stop_after_detection
# on, and with STOP=restart the automation starts it again at once.
recording:

external_components:
  - source: components

esphome:
  name: listener
  on_boot:
    - lambda: id(listener).set_stop_after_detection(getenv("STOP"));
    - pww.start:

host:

logger:

microphone:
  - platform: recording
    id: mic
    is_ready: return id(listener).is_running() && id(listener).get_backlog_ms() < 200;

pww:
  <<: !include phrases.yaml
  id: listener
  microphone:
    microphone: mic
    channels: 1
  on_wake_word_detected:
    - lambda: printf("heard <%s>\n", wake_word.c_str());
    - if:
        condition:
          not:
            pww.is_running:
        then:
          - if:
              condition:
                lambda: return strcmp(getenv("STOP"), "restart") != 0;
              then:
                - delay: 500ms
          - pww.start:
