# Adds pww to the Home Assistant Voice device, beside its own wake words. Take control of the device
# in ESPHome, put this folder and components/ beside its YAML, and add there:
#
#   packages:
#     pww: !include packages/home-assistant-voice.yaml   # after the device's own package
#   pww:
#     phrase: hey orbit

external_components:
  - source: components
    components: [pww]

pww:
  # The channel and gain that the device gives its own wake words. Muting silences it.
  microphone:
    microphone: i2s_mics
    channels: 1
    gain_factor: 4
  stop_after_detection: false
  on_wake_word_detected:
    - if:
        condition:
          switch.is_on: timer_ringing
        then:
          - switch.turn_off: timer_ringing
        else:
          - voice_assistant.start:
              wake_word: !lambda return wake_word;

voice_assistant:
  on_client_connected:
    - pww.start:
  on_client_disconnected:
    - pww.stop:
